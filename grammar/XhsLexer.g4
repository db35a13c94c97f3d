// The words and signs of .xhs. What depends on context is left to the token filter (frontend/syntax/tokens.cpp),
// which makes the tokens listed under `tokens`: units, the keywords that start a member, ends of members, and maps.
lexer grammar XhsLexer;

tokens {
  UNIT, MAP_OPEN, KIND, FROM, IMPORT, AS, PARAM, SWEEP, UNCERTAIN, LET, FN, OVERRIDE, REQUIRE, MINIMIZE, MAXIMIZE,
  REPORT, PART, PORT, LINK, FABRIC, TASK, EDGE, CARRIES, IF_BLOCK
}

AND: 'and';
ELSE: 'else';
FOR: 'for';
IF: 'if';
IN: 'in';
MOD: 'mod';
NOT: 'not';
OR: 'or';
OVER: 'over';
STEP: 'step';
THEN: 'then';
WITH: 'with';

NUMBER: DIGITS ('.' DIGITS)? ([eE] [+-]? [0-9]+)?;
ID: [\p{L}_] [\p{L}\p{Mn}\p{Mc}0-9_]*;
STRING: '"' CHARACTER* '"';
OPEN_STRING: '"' CHARACTER*;

UNTIL: '..<';
THROUGH: '..';
WIRE: '--';
ARROW: '->';
POWER: '**';
EQUAL: '==';
UNEQUAL: '!=';
AT_MOST: '<=';
AT_LEAST: '>=';
LESS: '<';
MORE_THAN: '>';
PLUS: '+';
MINUS: '-';
TIMES: '*';
SLASH: '/';
PERCENT: '%';
ASSIGN: '=';
DOT: '.';
COMMA: ',';
COLON: ':';
END: ';';
PAREN_OPEN: '(';
PAREN_CLOSE: ')';
LIST_OPEN: '[';
LIST_CLOSE: ']';
BODY_OPEN: '{';
BRACE_CLOSE: '}';

COMMENT: '//' ~[\r\n]*;
BLOCK_COMMENT: '/*' .*? '*/';
OPEN_COMMENT: '/*';
NEWLINE: '\n' | '\r\n' | '\r';
SPACE: [\t\f\u200B\uFEFF\p{Zs}]+ -> skip;
STRAY: .;

fragment DIGITS: [0-9]+ ('_' [0-9]+)*;
fragment CHARACTER: ~["\\\r\n] | '\\' ~[\r\n];

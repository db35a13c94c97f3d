// The syntax of .xhs. Kinds and fields are plain identifiers: the table in ir/schema gives them meaning, and the type
// checker decides which members may stand where.
parser grammar XhsParser;

options { tokenVocab = XhsLexer; }

// The parser takes a file one top-level member at a time, so that an error in one does not hide those in the others.
statement: member EOF;
loneExpression: expr EOF;

body: BODY_OPEN member? (END member?)* BRACE_CLOSE;

member
  : FROM module IMPORT (imports | PAREN_OPEN imports PAREN_CLOSE)                         # fromImport
  | IMPORT module (AS ID)?                                                                # wholeImport
  | KIND ID parameters? (COLON expr)? body?                                               # declaration
  | OVERRIDE expr body                                                                    # amendment
  | FN ID parameters annotation? ASSIGN expr                                              # function
  | sort=(PARAM | SWEEP | UNCERTAIN) ID count? annotation? ASSIGN value=expr (IN domain=expr)?  # parameterOfSpace
  | sort=(LET | REPORT | PART | PORT) ID count? annotation? ASSIGN expr                   # definition
  | FABRIC ID ASSIGN expr OVER expr (COMMA expr)*                                         # fabric
  | LINK expr WIRE expr                                                                   # link
  | TASK ID (LIST_OPEN ID IN expr LIST_CLOSE)? body                                       # task
  | EDGE expr ARROW expr (CARRIES expr)?                                                  # edge
  | REQUIRE expr (COMMA STRING)?                                                          # requirement
  | sort=(MINIMIZE | MAXIMIZE) expr                                                       # goal
  | FOR ID IN expr body                                                                   # loop
  | conditional                                                                           # choice
  | ID (annotation? ASSIGN expr | body)                                                   # field
  ;

conditional: IF_BLOCK expr body (ELSE (body | conditional))?;
module: STRING | ID (DOT ID)*;
imports: imported (COMMA imported?)*;
imported: ID (AS ID)?;
count: LIST_OPEN expr LIST_CLOSE;
annotation: COLON type;
parameters: PAREN_OPEN (parameter (COMMA parameter)* COMMA?)? PAREN_CLOSE;
parameter: ID annotation (ASSIGN expr)?;

type: typeFactor (operators+=(TIMES | SLASH) typeFactor)*;
typeFactor
  : ID
  | LIST_OPEN type LIST_CLOSE
  | MAP_OPEN type COLON type BRACE_CLOSE
  | PAREN_OPEN type PAREN_CLOSE
  ;

// Alternatives are in order of precedence, tightest first.
expr
  : expr DOT ID                                                                           # access
  | expr LIST_OPEN expr LIST_CLOSE                                                        # index
  | expr PAREN_OPEN (argument (COMMA argument)* COMMA?)? PAREN_CLOSE                      # call
  | expr WITH body                                                                        # with
  | <assoc = right> expr op=POWER expr                                                    # binary
  | op=MINUS expr                                                                         # unary
  | expr op=(TIMES | SLASH | MOD) expr                                                    # binary
  | expr op=(PLUS | MINUS) expr                                                           # binary
  | expr op=(THROUGH | UNTIL) expr                                                        # binary
  | expr op=STEP expr                                                                     # binary
  | expr op=(EQUAL | UNEQUAL | LESS | AT_MOST | MORE_THAN | AT_LEAST) expr                # binary
  | op=NOT expr                                                                           # unary
  | expr op=AND expr                                                                      # binary
  | expr op=OR expr                                                                       # binary
  | IF expr THEN expr ELSE expr                                                           # ifThenElse
  | NUMBER UNIT?                                                                          # number
  | STRING                                                                                # string
  | ID                                                                                    # name
  | PAREN_OPEN expr PAREN_CLOSE                                                           # parenthesised
  | LIST_OPEN (expr (clause+ | (COMMA expr)* COMMA?))? LIST_CLOSE                         # list
  | MAP_OPEN (expr COLON expr (COMMA expr COLON expr)* COMMA?)? BRACE_CLOSE               # map
  ;

argument: (ID ASSIGN)? expr;
clause: FOR ID IN expr (IF expr)?;

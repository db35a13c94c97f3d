// The values that expressions evaluate to. Results are values too, so expressions, text, JSON and CSV read one tree.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/space/selection.h"
#include "ir/support/quantity.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

class List;
class Map;
struct Domain;
struct Object;

struct Number {
  double value = 0;
  Dimension dimension;
};

struct Choice {
  std::string_view name;  ///< points at static text
};

class Value {
 public:
  Value() = default;  ///< `none`
  Value(bool truth) : content_(truth) {}
  Value(Number number) : content_(number) {}
  Value(double number) : content_(Number{number}) {}
  Value(Count number) : content_(Number{real(number)}) {}
  Value(int number) : content_(Number{real(number)}) {}
  template <Dimension D>
  Value(Quantity<D> quantity) : content_(Number{quantity.value, D}) {}
  Value(std::string string) : content_(std::make_shared<const std::string>(std::move(string))) {}
  Value(const char* string) : Value(std::string(string)) {}
  Value(Choice choice) : content_(choice) {}
  Value(Object* object) : content_(object) {}
  Value(Selection selection) : content_(std::move(selection)) {}
  Value(List list);
  Value(Map map);
  Value(std::shared_ptr<const Domain> domain) : content_(std::move(domain)) {}

  // Each gives null unless the value is of that sort.
  bool none() const { return content_.index() == 0; }
  const bool* boolean() const { return std::get_if<bool>(&content_); }
  const Number* number() const { return std::get_if<Number>(&content_); }
  const Choice* choice() const { return std::get_if<Choice>(&content_); }
  const Selection* selection() const { return std::get_if<Selection>(&content_); }
  const std::string* string() const { return shared<std::string>(); }
  const List* list() const { return shared<List>(); }
  const Map* map() const { return shared<Map>(); }
  const Domain* domain() const { return shared<Domain>(); }
  /// A declaration's instance, or the one part or port that a selection names.
  Object* object() const;

 private:
  template <class T>
  const T* shared() const {
    const auto* pointer = std::get_if<std::shared_ptr<const T>>(&content_);
    return pointer == nullptr ? nullptr : pointer->get();
  }

  std::variant<std::monostate, bool, Number, Choice, Object*, Selection, std::shared_ptr<const std::string>,
               std::shared_ptr<const List>, std::shared_ptr<const Map>, std::shared_ptr<const Domain>>
      content_;
};

/// A list held as runs of equal values, so that `[rack] * 4096` is one entry.
class List {
 public:
  struct Run {
    Value value;
    Count count;
    Count end;  ///< one past the run's last index
  };

  List() = default;
  List(std::initializer_list<Value> values);
  void add(Value value, Count count = 1);
  void add_all(const List& other);
  Count size() const { return runs_.empty() ? 0 : runs_.back().end; }
  const Value& operator[](Count index) const;
  const std::vector<Run>& runs() const { return runs_; }
  std::vector<Value> values() const;

 private:
  std::vector<Run> runs_;
};

/// Keys and values in the order written. With string keys it is a record of the result tree.
class Map {
 public:
  using Entry = std::pair<Value, Value>;

  Map() = default;
  Map(std::initializer_list<Entry> entries) : entries_(entries) {}
  void set(Value key, Value value);
  /// Without a search, for a key that is known to be new.
  void add(Value key, Value value) { entries_.emplace_back(std::move(key), std::move(value)); }
  void set_all(const Map& other);
  const Value* find(const Value& key) const;
  /// The entry whose key is this string or the choice of this name.
  const Value* field(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// Throws `limit` if a list of this length could not be spelled out.
void check_length(double length, Location at);

/// `==` of the language: numbers within the tolerance, instances by what they were made from.
bool equal(const Value& a, const Value& b);

/// For people: rounded, with fitting units.
std::string show(const Value& value);

/// As source text.
std::string show_exactly(const Value& value);

/// What sort of value this is, for messages: "a Power", "a list".
std::string describe(const Value& value);

}  // namespace xhs::inline ir

// The file of `--store`. Its journal is SQLite's default, which needs only file locks and so works on shared disks.
#include <sqlite3.h>

#include <cerrno>
#include <memory>
#include <string>

#include "plugins/api.h"

struct XhsStore {
  sqlite3* database = nullptr;
  std::string fault;
  bool lockless = false;
};

namespace {

constexpr int kApplication = 0x78687363;  // "xhsc"
constexpr int kSchema = 1;
constexpr int kPatienceMs = 120'000;

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

Statement prepare(XhsStore& store, const char* sql) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(store.database, sql, -1, &statement, nullptr);
  return {statement, sqlite3_finalize};
}

bool run(XhsStore& store, const std::string& sql) {
  return sqlite3_exec(store.database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

const char* refuse(XhsStore& store, std::string why) {
  store.fault = std::move(why);
  run(store, "ROLLBACK");
  return store.fault.c_str();
}

const char* last_fault(XhsStore& store) {
  const int code = sqlite3_errcode(store.database);
  const int cause = sqlite3_extended_errcode(store.database);
  if (store.lockless || cause == SQLITE_IOERR_LOCK || cause == SQLITE_IOERR_RDLOCK ||
      cause == SQLITE_IOERR_CHECKRESERVEDLOCK)
    return refuse(store,
                  "its file system has no file locks; keep the store on a local disk, or on a mount with locks "
                  "(Lustre's `flock`)");
  return refuse(store, code == SQLITE_NOTADB    ? "it is not a store"
                       : code == SQLITE_CORRUPT ? "it is damaged"
                                                : sqlite3_errmsg(store.database));
}

/// SQLite takes "no locks available" for a lock that another process holds, and would wait for it.
int wait_for_lock(void* waiting, int tries) {
  constexpr int kPauseMs = 10;
  XhsStore& store = *static_cast<XhsStore*>(waiting);
  store.lockless = errno == ENOLCK;
  if (store.lockless || tries * kPauseMs >= kPatienceMs) return 0;
  sqlite3_sleep(kPauseMs);
  return 1;
}

/// FNV-1a. SQLite checks its own pages, but not what a record holds.
sqlite3_int64 checksum(std::uint64_t key, const char* bytes, std::size_t size) {
  std::uint64_t sum = 0xcbf29ce484222325ULL ^ key;
  for (std::size_t i = 0; i < size; ++i) sum = (sum ^ static_cast<unsigned char>(bytes[i])) * 0x100000001b3ULL;
  return static_cast<sqlite3_int64>(sum);
}

const char* verify(XhsStore& store) {
  const Statement check = prepare(store, "PRAGMA quick_check(1)");
  if (check == nullptr || sqlite3_step(check.get()) != SQLITE_ROW) return last_fault(store);
  if (std::string(reinterpret_cast<const char*>(sqlite3_column_text(check.get(), 0))) != "ok")
    return refuse(store, "it is damaged");
  const Statement rows = prepare(store, "SELECT key, record, checksum FROM runs");
  if (rows == nullptr) return refuse(store, "it is damaged");
  for (int status = sqlite3_step(rows.get()); status != SQLITE_DONE; status = sqlite3_step(rows.get())) {
    if (status != SQLITE_ROW) return last_fault(store);
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(rows.get(), 1));
    if (checksum(sqlite3_column_int64(rows.get(), 0), bytes, sqlite3_column_bytes(rows.get(), 1)) !=
        sqlite3_column_int64(rows.get(), 2))
      return refuse(store, "it is damaged");
  }
  return nullptr;
}

}  // namespace

const char* xhs_store_open(const char* path, XhsStore** opened) {
  XhsStore& store = *(*opened = new XhsStore);
  if (sqlite3_open_v2(path, &store.database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr) != SQLITE_OK)
    return last_fault(store);
  sqlite3_busy_handler(store.database, wait_for_lock, &store);
  if (sqlite3_db_readonly(store.database, "main") == 1) return refuse(store, "it cannot be written");
  if (!run(store, "BEGIN IMMEDIATE")) return last_fault(store);
  Statement head = prepare(store,
                           "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM "
                           "pragma_application_id, pragma_user_version");
  if (head == nullptr || sqlite3_step(head.get()) != SQLITE_ROW) return last_fault(store);
  const int application = sqlite3_column_int(head.get(), 0);
  const int schema = sqlite3_column_int(head.get(), 1);
  const bool empty = application == 0 && schema == 0 && sqlite3_column_int(head.get(), 2) == 0;
  head.reset();
  if (!empty && application != kApplication) return refuse(store, "it is another program's database");
  if (schema > kSchema) return refuse(store, "a newer xhsc wrote it, in format " + std::to_string(schema));
  if (empty && !run(store,
                    "CREATE TABLE runs (key INTEGER PRIMARY KEY, record BLOB NOT NULL, checksum INTEGER NOT NULL);"
                    "PRAGMA application_id = " +
                        std::to_string(kApplication) + "; PRAGMA user_version = " + std::to_string(kSchema)))
    return last_fault(store);
  return run(store, "COMMIT") ? verify(store) : last_fault(store);
}

void xhs_store_close(XhsStore* store) {
  sqlite3_close(store->database);
  delete store;
}

const char* xhs_store_get(XhsStore* store, std::uint64_t key, void (*take)(void*, const char*, std::size_t),
                          void* into) {
  const Statement select = prepare(*store, "SELECT record FROM runs WHERE key = ?");
  if (select == nullptr) return last_fault(*store);
  sqlite3_bind_int64(select.get(), 1, static_cast<sqlite3_int64>(key));
  const int status = sqlite3_step(select.get());
  if (status != SQLITE_ROW) return status == SQLITE_DONE ? nullptr : last_fault(*store);
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(select.get(), 0));
  take(into, bytes, sqlite3_column_bytes(select.get(), 0));
  return nullptr;
}

const char* xhs_store_put(XhsStore* store, std::size_t count, const std::uint64_t* keys, const char* const* records,
                          const std::size_t* sizes) {
  if (!run(*store, "BEGIN IMMEDIATE")) return last_fault(*store);
  const Statement insert = prepare(*store, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)");
  for (std::size_t i = 0; i < count; ++i) {
    sqlite3_reset(insert.get());
    sqlite3_bind_int64(insert.get(), 1, static_cast<sqlite3_int64>(keys[i]));
    sqlite3_bind_blob64(insert.get(), 2, records[i], sizes[i], nullptr);
    sqlite3_bind_int64(insert.get(), 3, checksum(keys[i], records[i], sizes[i]));
    if (sqlite3_step(insert.get()) != SQLITE_DONE) return last_fault(*store);
  }
  return run(*store, "COMMIT") ? nullptr : last_fault(*store);
}

// Each statement runs as it stands on both SQLite and Postgres. SQLite numbers `$1`, `$2` and so on in
// the order in which it first meets them, so they must first appear in order.

/**
 * `COLLATE "C"` for Postgres, which nests comments, and nothing for SQLite, which does not. Both then
 * order ids by their bytes, so the ids with one prefix are one range of an index.
 */
const BYTE_ORDER = '/* /* */ -- */ COLLATE "C"\n';

/**
 * A row is a batch, or a part of a large one. The primary key lets one of two racing appends in. `root`
 * is the id on a thread's first row alone, and the foreign key to it makes an append and a delete take
 * turns, so that no row outlives its thread.
 */
export const CREATE = `CREATE TABLE IF NOT EXISTS haltwise_log (
  thread TEXT ${BYTE_ORDER} NOT NULL REFERENCES haltwise_log (root) ON DELETE CASCADE,
  root TEXT ${BYTE_ORDER} UNIQUE,
  batch_start INTEGER NOT NULL,
  batch_end INTEGER NOT NULL,
  updated_at DOUBLE PRECISION NOT NULL,
  write_id TEXT NOT NULL,
  part INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (thread, batch_start, part)
)`;

const newest = (column: string, thread: string): string =>
  `(SELECT ${column} FROM haltwise_log WHERE thread = ${thread} ORDER BY batch_start DESC LIMIT 1)`;

const LENGTH = `COALESCE(${newest("batch_end", "$1")}, 0)`;

/** Takes the thread, the batch's start, end and time, an id for this write, and then each part. */
export const insert = (parts: readonly string[]): string =>
  `INSERT INTO haltwise_log (thread, root, batch_start, batch_end, updated_at, write_id, part, body)
SELECT CAST($1 AS TEXT), CASE WHEN CAST($2 AS INTEGER) = 0 AND column1 = 0 THEN $1 END,
  $2, CAST($3 AS INTEGER), CAST($4 AS DOUBLE PRECISION), CAST($5 AS TEXT), column1, column2
FROM (VALUES ${parts.map((_, part) => `(${part}, CAST($${part + 6} AS TEXT))`).join(", ")}) AS parts
WHERE ${LENGTH} = $2
RETURNING part`;

/** Takes the thread and a position. Gives the log's length, and which write took that position. */
export const WRITER = `SELECT ${LENGTH} AS log_length,
  (SELECT write_id FROM haltwise_log WHERE thread = $1 AND batch_start = $2 AND part = 0) AS write_id`;

/** Takes the thread and a position. */
export const READ = `SELECT batch_start, part, body FROM haltwise_log
WHERE thread = $1 AND batch_end > $2 AND batch_start >= COALESCE(
  (SELECT MAX(batch_start) FROM haltwise_log WHERE thread = $1 AND batch_start <= $2), 0)
ORDER BY batch_start, part`;

/** Takes the two ends of a range of ids. */
export const LIST = `SELECT root, ${newest("updated_at", "roots.root")} AS updated_at
FROM haltwise_log AS roots WHERE root >= $1 AND root < $2`;

export const DELETE = "DELETE FROM haltwise_log WHERE thread = $1";

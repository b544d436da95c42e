CREATE TABLE IF NOT EXISTS retrysim_idempotency_version (version INTEGER NOT NULL);
INSERT INTO retrysim_idempotency_version SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM retrysim_idempotency_version);
CREATE TABLE IF NOT EXISTS retrysim_idempotency (
  caller_hash  BYTEA NOT NULL,
  call_key     TEXT NOT NULL,
  payload_hash BYTEA NOT NULL,
  result       BYTEA,
  recorded_us  BIGINT NOT NULL,
  expires_us   BIGINT,
  PRIMARY KEY (caller_hash, call_key)
);
CREATE INDEX IF NOT EXISTS retrysim_idempotency_expiry ON retrysim_idempotency (expires_us) WHERE expires_us IS NOT NULL;
INSERT INTO retrysim_idempotency VALUES (
  '\x96c2886c51d1dfb4901d9feccff66213ce3e27406282ff6f602a4258a33dacec', 'k',
  '\x92719fe0cf8cd51592af31ee8a5736d79f7273777fa3f7b70bfe993a4cd32180', '2', 1700000000000000, NULL
);

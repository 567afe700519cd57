// Runs the function that the first argument names against a real server.
const { MYSQL_PORT, REDIS_PORT, HTTP_PORT } = process.env;

const drivers = {
  async pg_cursor() {
    const [{ default: pg }, { default: Cursor }] = [await import("pg"), await import("pg-cursor")];
    const db = new pg.Client();
    await db.connect();
    for (let n = 0; n < 5; n++) await db.query("SELECT $1::text", [`private-${n}`]);
    const cursor = db.query(new Cursor("SELECT generate_series(1, 99)"));
    while ((await cursor.read(9)).length > 0);
    await db.end();
  },
  async mysql2() {
    const mysql = await import("mysql2/promise");
    const db = await mysql.createConnection({ host: "127.0.0.1", port: MYSQL_PORT, user: "root" });
    for (let n = 0; n < 5; n++) await db.execute("SELECT ?", [`private-${n}`]);
    await db.query("SELECT 1, 'private'");
    await db.end();
  },
  async ioredis() {
    const { Redis } = await import("ioredis");
    const redis = new Redis(Number(REDIS_PORT), "127.0.0.1");
    await Promise.all(Array.from({ length: 50 }, (_, n) => redis.get(`user:private-${n}`)));
    await redis.quit();
  },
  async fetch() {
    for (let n = 0; n < 5; n++) {
      const url = `http://127.0.0.1:${HTTP_PORT}/users/${n}?token=private`;
      await (await globalThis.fetch(url, { method: "POST", body: "private".repeat(9000) })).text();
    }
  },
};
await drivers[process.argv[2]]();

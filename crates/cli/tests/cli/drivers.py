"""Runs the function that the first argument names against a real server."""

import asyncio
import os
import sys

MYSQL = {"host": "127.0.0.1", "port": int(os.environ.get("MYSQL_PORT", 0)), "user": "root"}


def five_queries(cursor):
    for n in range(5):
        cursor.execute("SELECT %s", [f"private-{n}"])
        cursor.fetchall()


def psycopg2_():
    import psycopg2

    with psycopg2.connect("") as db:
        five_queries(db.cursor())


def psycopg3_():
    import psycopg

    with psycopg.connect(prepare_threshold=2) as db:
        five_queries(db.cursor())


def asyncpg_():
    import asyncpg

    async def main():
        db = await asyncpg.connect(ssl=False)
        for n in range(5):
            await db.fetch("SELECT $1::text", f"private-{n}")
        async with db.transaction():
            assert len([it async for it in db.cursor("SELECT generate_series(1, 99)", prefetch=9)])
        await db.close()

    asyncio.run(main())


def alchemy(url):
    from sqlalchemy import NullPool, create_engine, text

    engine = create_engine(url, poolclass=NullPool)
    for n in range(5):
        with engine.connect() as db:
            db.execute(text("SELECT :a"), {"a": f"private-{n}"})


def alchemy_postgres_():
    alchemy("postgresql+psycopg://")


def alchemy_mysql_():
    alchemy("mysql+pymysql://{user}@{host}:{port}".format(**MYSQL))


def django_():
    from django.conf import settings
    from django.db import connection, transaction

    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}
    settings.configure(DATABASES={"default": database})
    with transaction.atomic():
        five_queries(connection.cursor())


def pymysql_():
    import pymysql

    with pymysql.connect(**MYSQL) as db:
        five_queries(db.cursor())
        db.commit()


def redis_():
    import redis

    pipeline = redis.Redis("127.0.0.1", int(os.environ["REDIS_PORT"])).pipeline(transaction=False)
    for n in range(50):
        pipeline.get(f"user:private-{n}")
    pipeline.execute()


def requests_():
    import requests

    with requests.Session() as session:
        for n in range(5):
            url = f"http://127.0.0.1:{os.environ['HTTP_PORT']}/users/{n}?token=private"
            session.post(url, data="private" * 9000, headers={"X-Key": "private"})


globals()[sys.argv[1] + "_"]()

"""A web server with an N+1 behind /per_author. It knows nothing of evidence."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg

port, authors = map(int, sys.argv[1:])
db = psycopg.connect(autocommit=True)
db.execute("CREATE TEMP TABLE authors AS SELECT generate_series(1, %s::int) AS id", [authors])
db.execute("CREATE TEMP TABLE books AS SELECT id AS author, 'book ' || id AS title FROM authors")


def per_author() -> list[tuple[object, ...]]:
    ids = db.execute("SELECT id FROM authors ORDER BY id").fetchall()
    query = "SELECT title FROM books WHERE author = %s"
    return [(author, title) for (author,) in ids for (title,) in db.execute(query, [author])]


def joined() -> list[tuple[object, ...]]:
    query = "SELECT id, title FROM authors JOIN books ON author = id ORDER BY id"
    return db.execute(query).fetchall()


class Pages(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        rows = joined() if self.path == "/joined" else per_author()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(rows).encode())


HTTPServer(("127.0.0.1", port), Pages).serve_forever()

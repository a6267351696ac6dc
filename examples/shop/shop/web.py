"""python -m shop.web: GET /total?price=250&price=400 gives the cart's total."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from shop.cart import total


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        prices = parse_qs(urlsplit(self.path).query).get("price", [])
        cents = total([int(price) for price in prices])
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{cents} cents".encode())


HTTPServer(("127.0.0.1", 0), Handler).serve_forever()

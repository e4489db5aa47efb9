"""An OpenID Connect provider on loopback. The protocol is oauthlib's, which shares no code with the site's client."""

import json
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from oauthlib.openid import RequestValidator, Server

CLIENT, SECRET = "coilwatch", "its-secret"


class Provider(RequestValidator):
    """Whoever visits is signed in at once as `person`. `in_token` overrides their ID token's claims."""

    client_id = CLIENT

    def __init__(self, back):
        self.back, self.person, self.in_token, self.grants = back, {}, {}, {}
        self.key = self.signing_key = RSAKey.generate_key(2048, {"kid": "1"})
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Endpoints)
        self.http.provider, self.issuer = self, f"http://127.0.0.1:{self.http.server_port}"
        self.calls_itself = self.issuer
        threading.Thread(target=self.http.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.http.shutdown()
        self.http.server_close()

    def _agree(self, *_, **__):
        return True

    validate_response_type = validate_scopes = validate_grant_type = validate_user_match = is_pkce_required = _agree

    def validate_client_id(self, client_id, request):
        return client_id == CLIENT

    def validate_redirect_uri(self, client_id, redirect_uri, request):
        return redirect_uri == self.back

    def confirm_redirect_uri(self, client_id, code, redirect_uri, client, request):
        return redirect_uri == self.back

    def authenticate_client(self, request):
        request.client = self
        return request.headers.get("Authorization") == f"Basic {b64encode(f'{CLIENT}:{SECRET}'.encode()).decode()}"

    def save_authorization_code(self, client_id, code, request):
        self.grants[code["code"]] = request

    def validate_code(self, client_id, code, client, request):
        request.scopes = code in self.grants and self.grants[code].scopes
        return code in self.grants

    def invalidate_authorization_code(self, client_id, code, request):
        del self.grants[code]

    def get_authorization_code_scopes(self, client_id, code, redirect_uri, request):
        return self.grants[code].scopes if code in self.grants else []

    def get_authorization_code_nonce(self, client_id, code, redirect_uri, request):
        return self.grants[code].nonce

    def get_code_challenge(self, code, request):
        return self.grants[code].code_challenge

    def get_code_challenge_method(self, code, request):
        return self.grants[code].code_challenge_method

    def finalize_id_token(self, id_token, token, token_handler, request):
        claims = id_token | self.person | {"iss": self.issuer, "exp": int(time.time()) + 60} | self.in_token
        sent = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "RS256", "kid": "1"}, sent, self.signing_key)

    def save_bearer_token(self, token, request):
        self.access_token = token["access_token"]

    def validate_bearer_token(self, token, scopes, request):
        request.scopes = scopes
        return token == self.access_token

    def get_userinfo_claims(self, request):
        return self.person


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server.provider
        server, uri, headers = Server(provider), provider.issuer + self.path, dict(self.headers)
        match self.path.partition("?")[0]:
            case "/.well-known/openid-configuration":
                names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
                described = {name: f"{provider.issuer}/{name}" for name in names} | {"issuer": provider.calls_itself}
                reply = {}, json.dumps(described), 200
            case "/jwks_uri":
                reply = {}, json.dumps(KeySet([provider.key]).as_dict(private=False)), 200
            case "/authorization_endpoint":
                scopes, _ = server.validate_authorization_request(uri)
                reply = server.create_authorization_response(uri, scopes=scopes)
            case "/token_endpoint":
                body = self.rfile.read(int(headers["Content-Length"])).decode()
                reply = server.create_token_response(uri, "POST", body, headers)
            case _:
                reply = server.create_userinfo_response(uri, headers=headers)
        self.send_response(reply[2])
        for name, value in reply[0].items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((reply[1] or "").encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass

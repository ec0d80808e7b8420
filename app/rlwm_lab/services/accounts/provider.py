"""Asking the lab's OpenID Connect provider who someone is: the authorization code flow with PKCE.

Nothing is stored between the two halves. The state, the nonce and the code verifier all follow from
one secret, which the browser keeps in a cookie.
"""

import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from rlwm.errors import InputError
from rlwm_lab.services.accounts.single_sign_on import CALLBACK, Visitor
from rlwm_lab.settings import Settings, is_private_transport
from rlwm_lab.tokens import digest

log = logging.getLogger(__name__)

TIMEOUT_S = 15
CLOCK_LEEWAY_S = 120
# Only those with a public key, so never "none" or a shared secret.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
NOT_BEGUN_HERE = "This sign-on was not begun in this browser, or took too long. Start it again."


@dataclass(frozen=True)
class Provider:
    settings: Settings
    metadata: Mapping[str, Any]

    def authorization_url(self, secret: str) -> str:
        with self._client() as client:
            url, _ = client.create_authorization_url(
                self.metadata["authorization_endpoint"],
                state=digest(f"state {secret}"),
                nonce=digest(f"nonce {secret}"),
                code_verifier=digest(f"verifier {secret}"),
            )
        return str(url)

    def identify(self, secret: str, code: str) -> Visitor:
        with _plain_errors(), self._client() as client:
            token = client.fetch_token(
                self.metadata["token_endpoint"],
                grant_type="authorization_code",
                code=code,
                code_verifier=digest(f"verifier {secret}"),
            )
            claims = self.checked_claims(token["id_token"], secret, token.get("access_token"))
        hints = (claims.get(name) for name in ("preferred_username", "email"))
        return Visitor(
            subject=digest(f"{claims['iss']} {claims['sub']}"),
            name=str(claims.get("name") or ""),
            username=str(next(filter(None, hints), "")),
        )

    def checked_claims(self, id_token: str, secret: str, access_token: str | None) -> CodeIDToken:
        """As OpenID Connect Core 1.0 asks in its section 3.1.3.7."""
        client_id = str(self.settings.oidc_client_id)
        with _plain_errors():
            keys = KeySet.import_key_set(_fetch(self.metadata["jwks_uri"]))
            registry = JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
            decoded = jwt.decode(id_token, keys, registry=registry)
            claims = CodeIDToken(
                decoded.claims,
                decoded.header,
                {
                    "iss": {"essential": True, "value": self.metadata["issuer"]},
                    "aud": {"essential": True, "value": client_id},
                    "sub": {"essential": True},
                },
                {
                    "nonce": digest(f"nonce {secret}"),
                    "client_id": client_id,
                    "access_token": access_token,
                },
            )
            claims.validate(leeway=CLOCK_LEEWAY_S)
        return claims

    def _client(self) -> OAuth2Session:
        offered = self.metadata.get("token_endpoint_auth_methods_supported")
        takes_basic = not offered or "client_secret_basic" in offered
        scopes = self.metadata.get("scopes_supported") or ()
        return OAuth2Session(
            self.settings.oidc_client_id,
            self.settings.oidc_client_secret,
            token_endpoint_auth_method=f"client_secret_{'basic' if takes_basic else 'post'}",
            scope=" ".join(["openid", *(name for name in ("profile", "email") if name in scopes)]),
            redirect_uri=self.settings.address + CALLBACK,
            code_challenge_method="S256",
            default_timeout=TIMEOUT_S,
        )


def discover(settings: Settings) -> Provider:
    issuer = str(settings.oidc_issuer).rstrip("/")
    with _plain_errors():
        metadata = _fetch(f"{issuer}/.well-known/openid-configuration")
        endpoints = [metadata[f"{name}_endpoint"] for name in ("authorization", "token")]
        is_safe = all(map(is_private_transport, [*endpoints, metadata["jwks_uri"]]))
        is_ours = metadata["issuer"].rstrip("/") == issuer
    if not (is_safe and is_ours):
        raise InputError(
            "The provider of single sign-on names another issuer than RLWM_OIDC_ISSUER, or an "
            "address without HTTPS. Tell the administrator."
        )
    return Provider(settings, metadata)


def require_own_state(secret: str, state: str) -> None:
    if not (secret and secrets.compare_digest(state.encode(), digest(f"state {secret}").encode())):
        raise InputError(NOT_BEGUN_HERE)


def _fetch(url: str) -> Any:
    response = requests.get(url, timeout=TIMEOUT_S, allow_redirects=False)
    response.raise_for_status()
    return response.json()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (AuthlibBaseError, JoseError) as error:
        log.warning("A single sign-on was refused: %.60r", error.error)
        raise InputError(
            "The provider of single sign-on did not confirm who you are. Start again, and if it "
            "stays so, tell the administrator."
        ) from None
    except (requests.RequestException, AttributeError, KeyError, TypeError, ValueError) as error:
        log.warning("The provider of single sign-on did not answer: %s", type(error).__name__)
        raise InputError(
            "The provider of single sign-on cannot be reached, or its answer cannot be read. Try "
            "again later, or log in with a password."
        ) from None

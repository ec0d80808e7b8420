from datetime import datetime
from typing import Literal

from sqlalchemy import Text, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm_lab.store.schema import NEVER_REUSE_IDS, NOT_BACKED_UP, CreatedAt, Id, Table, belongs_to

Role = Literal["pi", "experimenter"]
# What an account may do outside its studies: run the installation, create studies, or neither.
Kind = Literal["admin", "pi", "experimenter"]
# A link to "tie" an account to single sign-on is never shown: it lives in a cookie.
Purpose = Literal["first", "invitation", "reset", "login", "tie"]


class Staff(Table):
    """An account. It is closed and never deleted, so the audit log keeps its meaning."""

    __tablename__ = "staff"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    username: Mapped[str] = mapped_column(unique=True)  # in lower case
    name: Mapped[str]
    password_hash: Mapped[str | None]
    kind: Mapped[Kind] = mapped_column(Text)
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[CreatedAt]
    # A digest of the provider of single sign-on and of its subject, which is its id for someone.
    sso_subject: Mapped[str | None] = mapped_column(index=True)
    # The second factor.
    code_digest: Mapped[str | None]  # of the app's key, which a restore may have lost
    code_step: Mapped[int] = mapped_column(default=0, server_default="0")  # of the last code used
    recovery_digests: Mapped[str] = mapped_column(default="", server_default="")  # those unused
    code_required: Mapped[bool] = mapped_column(default=False, server_default=false())
    wrong_codes: Mapped[int] = mapped_column(default=0, server_default="0")  # in a row
    wrong_code_at: Mapped[datetime | None]

    memberships: Mapped[list["Membership"]] = relationship(
        lazy="selectin", cascade="all, delete-orphan", passive_deletes=True
    )

    key: Mapped["AuthenticatorKey | None"] = relationship(
        lazy="selectin", cascade="all, delete-orphan", passive_deletes=True
    )

    @property
    def has_second_factor(self) -> bool:
        return self.code_digest is not None

    @property
    def is_admin(self) -> bool:
        return self.kind == "admin"

    @property
    def must_set_up_codes(self) -> bool:
        return (self.code_required or self.has_second_factor) and self.key is None

    @property
    def may_create_studies(self) -> bool:
        return self.kind != "experimenter"

    @property
    def roles(self) -> dict[int, Role]:
        """The roles granted, by study id. An administrator needs none."""
        return {membership.study_id: membership.role for membership in self.memberships}


class AuthenticatorKey(Table):
    """Whoever has this can make codes, so it is in no backup and not in the ledger."""

    __tablename__ = "authenticator_keys"
    __table_args__ = NOT_BACKED_UP

    staff_id: Mapped[int] = belongs_to("staff", primary_key=True)
    secret: Mapped[str]


class Membership(Table):
    __tablename__ = "memberships"

    staff_id: Mapped[int] = belongs_to("staff", primary_key=True)
    study_id: Mapped[int] = belongs_to("studies", primary_key=True, index=True)
    role: Mapped[Role] = mapped_column(Text)


class Login(Table):
    """A browser that is logged in. Only the cookie's digest is kept."""

    __tablename__ = "logins"
    __table_args__ = NOT_BACKED_UP

    digest: Mapped[str] = mapped_column(primary_key=True)
    staff_id: Mapped[int] = belongs_to("staff")
    expires_at: Mapped[datetime]
    awaits_code: Mapped[bool] = mapped_column(default=False, server_default=false())


class OneTimeLink(Table):
    """A link that makes an account, sets a password or logs in. Only its digest is kept."""

    __tablename__ = "one_time_links"
    __table_args__ = NEVER_REUSE_IDS | NOT_BACKED_UP

    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[Purpose] = mapped_column(Text)
    expires_at: Mapped[datetime]
    staff_id: Mapped[int | None] = belongs_to("staff")  # whose account; or who invited
    # What an invitation offers.
    name: Mapped[str] = mapped_column(default="")
    kind: Mapped[Kind | None] = mapped_column(Text)
    role: Mapped[Role | None] = mapped_column(Text)
    study_id: Mapped[int | None] = belongs_to("studies")


class AuditEntry(Table):
    """Who did what. It names no participant, and outlives the study that it speaks of."""

    __tablename__ = "audit_log"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    time: Mapped[CreatedAt]
    actor: Mapped[str]
    action: Mapped[str]
    study: Mapped[str]
    detail: Mapped[str]

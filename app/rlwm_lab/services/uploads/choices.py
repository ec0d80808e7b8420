"""What is chosen on the upload page. Needs no pandas."""

from typing import Literal

from pydantic import BaseModel, Field


class ReadingChoices(BaseModel):
    columns: str = ""
    parts: dict[str, str] = {}  # from the menus: our name for a column, and the file's
    rt_unit: Literal["", "ms", "s"] = ""
    keys: str = ""
    learning_phases: str = ""
    practice_blocks: int = Field(default=0, ge=0)
    keep_labels: bool = False

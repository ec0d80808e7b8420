"""What is chosen on the upload page. Needs no pandas."""

from typing import Literal

from pydantic import BaseModel, Field


class Choices(BaseModel):
    columns: str = ""
    rt_unit: Literal["", "ms", "s"] = ""
    keys: str = ""
    learning_phases: str = ""
    practice_blocks: int = Field(default=0, ge=0)
    keep_labels: bool = False
    store: bool = False

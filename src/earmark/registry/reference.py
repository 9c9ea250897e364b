"""`cnn@submission` and `cnn/3`, with or without MLflow's `models:/` before them."""

import re
from dataclasses import dataclass

MODELS = "models:/"


@dataclass(frozen=True)
class Reference:
    name: str
    alias: str | None = None
    number: str | None = None
    is_uri: bool = False

    @classmethod
    def parse(cls, text: str) -> Reference | None:
        match = re.fullmatch(r"([^/@:]+)(?:@([^/@]+)|/(\d+))", text.removeprefix(MODELS))
        if not match or match[1] in (".", ".."):
            return None
        return cls(match[1], match[2], match[3], text.startswith(MODELS))

    def with_name(self, name: str) -> str:
        return f"{name}@{self.alias}" if self.alias else f"{name}/{self.number}"

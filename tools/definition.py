"""Turns a typed function into a tool: its schemas, its hints and the checking of its arguments."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from pubmed_triage.core.errors import TriageError
from pubmed_triage.tools.replies import Reply

_JOB_FIELD = {"type": "string", "description": "Given instead of the answer while the work goes on: see check_job."}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _plain(schema: Any) -> Any:
    """An optional argument is shown as its plain type: it is shorter, and more hosts understand it."""
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    plain = {key: value for key, value in schema.items() if value is not None and key != "anyOf"}
    return plain | (options[0] if len(options) == 1 else {"anyOf": options} if options else {})


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Reply]
    """Takes a Workspace, then the tool's arguments."""
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = True
    open_world: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        fields: dict[str, Any] = {
            one.name: (one.annotation, ... if one.default is one.empty else one.default) for one in parameters
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        schema = self._arguments.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        return schema | {"properties": {name: _plain(one) for name, one in schema["properties"].items()}}

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        reply: type[Reply] = inspect.signature(self.function).return_annotation
        schema = reply.model_json_schema(schema_generator=_Untitled)
        # Any call may turn into a job, and must then not look like an empty answer.
        schema.pop("required", None)
        schema["properties"].setdefault("job", _JOB_FIELD)
        return schema

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        known = self._arguments.model_fields
        for name in arguments.keys() - known.keys():
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Its arguments are {list(known)}."
            raise TriageError(f"{self.name} has no argument {name[:60]!r}. {hint}")
        given = {
            name: value
            for name, value in arguments.items()
            if value is not None and (not isinstance(value, str) or value.strip())
        }
        try:
            return dict(self._arguments.model_validate(given))
        except ValidationError as error:
            problems = [
                f"{problem['loc'][0]} is required"
                if problem["type"] == "missing"
                else f"{problem['loc'][0]}={repr(problem['input'])[:60]}: "
                f"{problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()[:5]
            ]
            raise TriageError(f"{self.name} was not run. {'; '.join(problems)}.") from None

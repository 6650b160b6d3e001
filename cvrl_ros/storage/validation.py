"""The base of every schema, and its errors in words that name the source, the field and the fix."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cvrl_ros.errors import BadInput

_MOST_PROBLEMS = 5


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode='before')
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict) or cls.model_config.get('extra') == 'allow':
            return given
        for key in given:
            if key not in cls.model_fields:
                near = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                fix = f'did you mean `{near[0]}`?' if near else f'use only {", ".join(cls.model_fields)}'
                raise ValueError(f'unknown key `{key}`: {fix}')
        return given


def validate[Checked: Schema](schema: type[Checked], content: Any, source: str) -> Checked:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()[:_MOST_PROBLEMS]]
        raise BadInput(f'{source}: {"; ".join(problems)}') from None


def _describe(problem: Any) -> str:
    field = '.'.join(map(str, problem['loc']))
    given = problem['input']
    if problem['type'] == 'missing':
        text = 'is missing: add it'
    elif problem['type'] == 'value_error':
        text = str(problem['ctx']['error'])
    elif problem['type'] in ('model_type', 'dict_type'):
        text = 'should hold indented `key: value` lines'
    elif problem['type'] == 'tuple_type':
        text = 'should be a list, such as [1, 2]'
    else:
        text = problem['msg'].removeprefix('Input ').split(', unable to parse')[0]
        if given is None or isinstance(given, str | int | float):
            text += f', not {"empty" if given is None else str(given)[:40]}'
    return f'{field}: {text}' if field else text

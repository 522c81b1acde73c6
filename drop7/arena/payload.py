"""An environment and a policy packed for another machine, with the files that their code needs."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cloudpickle

from drop7.arena.cohort import probe_policy
from drop7.environments.interface import Environment
from drop7.policies.description import Policy
from drop7.store.errors import Drop7Error
from drop7.store.files import MAX_FILE_BYTES, read_bytes, sha256
from drop7.usercode import audit
from drop7.usercode.code import UserCode
from drop7.usercode.mentions import mentioned_files
from drop7.usercode.usage import Usage


def _with_its_files(code: UserCode, name: str, exercise: Callable[[UserCode], object]) -> UserCode:
    """Code that runs in its own folder takes along what it is seen to read there, and what that names."""
    if code.isolated:
        return code
    code = replace(code, function=None)
    usage = Usage(holds=False)
    exercise(replace(code, usage=usage))
    files = dict(code.files or {})
    for seen in usage.unpinned:
        if seen.kind in audit.PATH_KINDS and not Path(seen.name).is_absolute():
            files[seen.name] = read_bytes(code.folder / seen.name)
        if code.usage:
            code.usage.note(seen)
    room = MAX_FILE_BYTES
    texts = [name.encode(), *files.values()]
    while texts:
        places = [place for place in mentioned_files(texts, code.folder, modules=True) if not Path(place).is_absolute()]
        texts = []
        for place in places:
            if place not in files and (code.folder / place).stat().st_size <= room:
                files[place] = read_bytes(code.folder / place)
                room -= len(files[place])
                texts.append(files[place])
    return replace(code, files=files, pins={place: sha256(data) for place, data in files.items()})


def _pickled_by_value(environment: Environment, policy: Policy) -> bytes:
    """A function that is only in this process travels as its code, with the user's modules that it refers to."""
    folder = policy.runnable_code().folder
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        is_users = isinstance(file, str) and Path(file).is_relative_to(folder) and not audit.is_installed(file)
        if is_users and name == module.__name__ != "__main__":
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps((environment, policy))
    except Exception as error:
        raise Drop7Error(
            f"{policy.settings['name']}: can't send it to workers ({error}); name it as py:module:function"
        ) from error


def payload_of(environment: Environment, policy: Policy) -> bytes:
    sent = environment
    if environment.code:
        name = environment.spec.title
        carried = _with_its_files(environment.code, name, lambda code: replace(environment, code=code).warm_up())
        sent = replace(environment, code=carried)
    if not policy.is_code:
        return cloudpickle.dumps((sent, replace(policy, code=None)))
    code = policy.runnable_code()
    if code.function:
        try:
            return _pickled_by_value(sent, policy)
        except Drop7Error:
            if not policy.settings["name"].startswith("py:"):  # one with a name can go as its files instead
                raise
    name = policy.settings["name"]
    code = _with_its_files(code, name, lambda code: probe_policy(environment, replace(policy, code=code)))
    return cloudpickle.dumps((sent, replace(policy, code=code.portable())))

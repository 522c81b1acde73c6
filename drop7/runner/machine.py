"""Getting this machine ready for a job, and describing it for the record."""

import platform
import re
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from llvmlite.binding import get_host_cpu_name

from drop7.arena.cohort import warm_up
from drop7.arena.luck import warm_up_judge
from drop7.arena.threads import available_cores
from drop7.environments.interface import Environment
from drop7.protocol.base import Protocol
from drop7.protocol.meaning import Meaning
from drop7.runner.job import Job
from drop7.runner.pinned import create_context, named_policies
from drop7.simd.second_core import compiling_apart
from drop7.statistics.bootstrap import warm_up_bootstrap
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import source_digest
from drop7.training.interface import Context, Learner, learner_for
from drop7.usercode.code import UserCode


def platform_of(environment: Environment) -> dict[str, Any]:
    """What an environment's floats may depend on."""
    packages = environment.packages()
    return {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": get_host_cpu_name(),
        "numpy": version("numpy"),
        **({"libc": " ".join(platform.libc_ver()), **packages} if packages else {}),
    }


def _resolve_device(argument: str) -> str:
    """Return `cpu` or `cuda[:N]` for a `--device` argument.

    `auto` means the faster device. No learner has been measured faster on CUDA (docs/performance.md).
    """
    name = argument.strip().lower()
    if not re.fullmatch("auto|cpu|cuda(:[0-9]{1,3})?", name):
        raise Drop7Error(f"--device: {argument!r} is no device; use auto, cpu, cuda or cuda:N")
    return "cpu" if name == "auto" else name


def set_up(
    job: Job, training: bool, meaning: Meaning, code: UserCode, lasting: ExitStack
) -> tuple[type[Learner[Protocol]], Context[Protocol], dict[str, Any]]:
    """The job's learner, warmed up; the context to give it; and this machine. Closing `lasting` undoes it."""
    device_name = _resolve_device(job.options.device)
    threads = job.options.threads or available_cores()
    context = replace(create_context(job, meaning, code), threads=threads)
    with blaming(job.file.label):
        machine = {"drop7": version("drop7"), "sourceSha256": source_digest(), **platform_of(context.environment)}
    machine |= {"numba": version("numba"), "threads": threads}
    has_second_core = min(threads, available_cores()) > 1
    with compiling_apart(job.protocol.compiled_apart if training and has_second_core else None) as is_compiling:
        learner = learner_for(job.protocol)
        if learner.needs_torch(context) or device_name != "cpu":
            from drop7.training import devices

            device = lasting.enter_context(devices.prepared_device(device_name, threads))
            machine |= devices.torch_environment(device)
            context = replace(context, device=device)
        if is_compiling:
            context.environment.warm_up()
            learner.warm_up_meanwhile(context)
            warm_up_bootstrap()
            if context.environment.spec.judge:  # the report needs it, if no gate does
                warm_up_judge(context.environment)
    learner.warm_up(context, training)
    if training:
        warm_up_bootstrap()
        if (evaluated := job.protocol.evaluated) and evaluated.pins_judge:
            warm_up_judge(context.environment)
    for policy in named_policies(job, context).values():
        warm_up(context.environment, policy)
    return learner, context, machine | {"device": context.device}

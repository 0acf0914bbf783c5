"""Makes executions fail where they fail on AWS."""

from botocore.exceptions import ClientError
from moto.stepfunctions.parser.asl.component.common.error_name.custom_error_name import CustomErrorName
from moto.stepfunctions.parser.asl.component.common.error_name.error_equals_decl import ErrorEqualsDecl
from moto.stepfunctions.parser.asl.component.state.choice.comparison.comparison_operator_type import (
    ComparisonOperatorType,
)
from moto.stepfunctions.parser.asl.component.state.choice.comparison.comparison_variable import ComparisonVariable
from moto.stepfunctions.parser.asl.component.state.choice.comparison.variable import NoSuchVariable
from moto.stepfunctions.parser.asl.component.state.exec.state_parallel.branch_worker import BranchWorker
from moto.stepfunctions.parser.asl.component.state.exec.state_task.state_task_lambda import StateTaskLambda
from moto.stepfunctions.parser.asl.component.state.state import CommonStateField
from moto.stepfunctions.parser.asl.eval.event.event_manager import EventManager
from moto.stepfunctions.parser.asl.utils.json_path import NoSuchJsonPathError
from patching import wrap

# Step Functions guide, "Service quotas".
MAX_HISTORY_EVENTS = 25_000


@wrap(ErrorEqualsDecl, "_eval_body")
def leave_terminal_errors_uncaught(original, self, env):
    """Step Functions guide, "Handling errors": States.ALL matches neither of these."""
    error = env.stack[-1]
    name = getattr(error, "error_name", None)
    original(self, env)
    if name == "States.Runtime" or (name == "States.DataLimitExceeded" and error not in self.error_names):
        env.stack[-1] = False


def compare(self, env):
    """A Choice on a missing value ends the execution with States.Runtime, where moto takes the default."""
    self.variable.eval(env)
    asks_for_presence = self.comparison_function.operator_type == ComparisonOperatorType.IsPresent
    if isinstance(env.stack[-1], NoSuchVariable) and not asks_for_presence:
        path = self.variable.string_sampler.literal_value
        raise ValueError(f"Invalid path '{path}': The choice state's condition path references an invalid value.")
    self.comparison_function.eval(env)


ComparisonVariable._eval_body = compare


@wrap(CommonStateField, "_eval_body")
def limit_the_history(original, self, env):
    if env.event_history_context.last_published_event_id >= MAX_HISTORY_EVENTS:
        raise ValueError(f"The execution reached the maximum number of history events ({MAX_HISTORY_EVENTS}).")
    original(self, env)


@wrap(StateTaskLambda, "_from_error")
def name_lambdas_refusals(original, self, env, ex):
    """A task whose resource is a function's ARN gets names such as Lambda.TooManyRequestsException too."""
    if isinstance(ex, NoSuchJsonPathError):
        raise ex  # The state turns it into States.Runtime.
    failure = original(self, env, ex)
    if isinstance(ex, ClientError):
        name = f"Lambda.{ex.response['Error']['Code']}"
        failure.error_name = CustomErrorName(name)
        failure.event_details["lambdaFunctionFailedEventDetails"]["error"] = name
    return failure


def mark_aborted(env):
    env.event_history_context.aborted = True
    for frame in list(env._frames):
        mark_aborted(frame)


@wrap(BranchWorker, "stop")
def abort_the_branch(original, self, *args, **kwargs):
    """Step Functions guide, "Parallel": a failed branch stops the others, though their functions run on."""
    mark_aborted(self.env)
    original(self, *args, **kwargs)


@wrap(EventManager, "add_event")
def drop_late_answers(original, self, context, *args, **kwargs):
    """What a stopped branch's function answers later is no part of the history."""
    if getattr(context, "aborted", False):
        return context.last_published_event_id
    return original(self, context, *args, **kwargs)

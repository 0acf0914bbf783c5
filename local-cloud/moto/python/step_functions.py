"""Makes moto run deployed state machines, with the bridge's Lambda functions and on the model's clock."""

import copy
import functools
import io
import json
import os
import time
import types
import uuid

import moto.stepfunctions.models as models
from botocore.exceptions import ClientError
from moto.core.config import default_user_config
from moto.stepfunctions.parser.api import ExecutionStatus
from moto.stepfunctions.parser.asl.component.common.path import result_path
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.component.state.state import CommonStateField
from moto.stepfunctions.parser.asl.component.state.wait.wait_function.wait_function import WaitFunction
from moto.stepfunctions.parser.asl.eval.environment import Environment
from moto.stepfunctions.parser.asl.eval.program_state import ProgramRunning, ProgramStopped
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.asl.parse.preprocessor import Preprocessor
from moto.stepfunctions.parser.asl.utils import json_path
from moto.stepfunctions.parser.backend.execution import BaseExecutionWorkerCommunication, Execution
from moto.stepfunctions.parser.backend.execution_worker import ExecutionWorker
from moto.stepfunctions.parser.models import StepFunctionsParserBackend, stepfunctions_parser_backends
from moto.stepfunctions.parser.utils import TMP_THREADS
from patching import post, wrap

SETTINGS = json.loads(os.environ["SLIPWAY_WORKFLOWS"])
TIME_SCALE = SETTINGS["timeScale"]

default_user_config["stepfunctions"]["execute_state_machine"] = True
# CloudFormation would create state machines in the backend that executes nothing.
models.stepfunctions_backends = stepfunctions_parser_backends
# A start copies the state machine with its earlier executions, whose locks cannot be copied (getmoto/moto#10077).
models.StateMachine.__deepcopy__ = lambda self, memo: copy.copy(self)


def invoke(FunctionName, Payload=b"{}", **_):
    answer = post("/invoke", {"name": FunctionName, "event": json.loads(Payload)})
    if answer["kind"] == "refused":
        metadata = {"HTTPStatusCode": answer["status"], "RequestId": str(uuid.uuid4())}
        error = {"Code": answer["code"], "Message": answer["message"]}
        raise ClientError({"Error": error, "ResponseMetadata": metadata}, "Invoke")
    payload = io.BytesIO(json.dumps(answer.get("payload")).encode())
    failure = {"FunctionError": "Unhandled"} if answer["kind"] == "failed" else {}
    return {"StatusCode": 200, "ExecutedVersion": "$LATEST", "Payload": payload, **failure}


lambda_eval_utils.boto_client_for = lambda **_: types.SimpleNamespace(invoke=invoke)


def wait_on_the_models_clock(self, env, wait_seconds):
    """moto clears its event as soon as it has set it, so a stop just before the wait wakes nobody. Look again."""
    end = time.monotonic() + wait_seconds / TIME_SCALE
    while env.is_running() and (left := end - time.monotonic()) > 0:
        env.program_state_event.wait(min(left, 1))


WaitFunction._wait_interval = wait_on_the_models_clock
retrier_decl.time = types.SimpleNamespace(sleep=lambda seconds: time.sleep(seconds / TIME_SCALE))


@wrap(CommonStateField, "_eval_body")
def take_a_transition(original, self, env):
    TMP_THREADS.clear()  # moto keeps every thread that it ever started.
    time.sleep(SETTINGS["transitionSeconds"] / TIME_SCALE)
    original(self, env)


def announce(execution):
    def milliseconds(date):
        return date and int(date.timestamp() * 1000)

    detail = {
        "executionArn": execution.exec_arn,
        "stateMachineArn": execution.state_machine_arn,
        "name": execution.name,
        "status": execution.status,
        "startDate": milliseconds(execution.start_date),
        "stopDate": milliseconds(execution.stop_date),
        "input": execution.execution_input,
        "output": None if execution.output is None else json.dumps(execution.output),
        "error": execution.error,
        "cause": execution.cause,
    }
    post("/execution-status", detail)


@wrap(StepFunctionsParserBackend, "start_execution")
def name_the_execution(original, self, state_machine_arn, name=None, *rest):
    return original(self, state_machine_arn, name or str(uuid.uuid4()), *rest)


@wrap(ExecutionWorker, "start")
def allow_a_stop_at_once(original, self):
    """moto ignores a stop until the execution's thread has come to its first state."""
    environment = self.env = self._get_evaluation_environment()
    environment._program_state = ProgramRunning()
    self._get_evaluation_environment = lambda: environment
    original(self)


set_next_state = Environment.next_state_name.fset


def set_next_state_unless_stopped(self, name):
    """moto raises instead, and before the first state that ends the thread with no event."""
    with self._state_mutex:
        if not isinstance(self._program_state, ProgramStopped):
            set_next_state(self, name)


Environment.next_state_name = Environment.next_state_name.setter(set_next_state_unless_stopped)


@wrap(Environment, "set_error")
def stay_stopped(original, self, error):
    """A stop skips the rest of a state's parts, and one that has begun may then fail for want of their results."""
    with self._state_mutex:
        if not isinstance(self._program_state, ProgramStopped):
            original(self, error)


@wrap(Execution, "stop")
def end_without_waiting_for_the_function(original, self, stop_date, *args, **kwargs):
    """A stopped execution has ended, though its function runs on. The event still comes only after that function."""
    original(self, stop_date, *args, **kwargs)
    if self.exec_worker and isinstance(self.exec_worker.env.program_state(), ProgramStopped):
        self.exec_status = ExecutionStatus.ABORTED
        self.stop_date = self.stop_date or stop_date


@wrap(ExecutionWorker, "_execution_logic")
def announce_the_start(original, self):
    announce(self._execution_communication.execution)
    original(self)


@wrap(BaseExecutionWorkerCommunication, "terminated")
def announce_the_end(original, self):
    original(self)
    announce(self.execution)


# moto parses the definition for every execution, and a path for every use. That is most of its work.
json_path.parse = functools.cache(json_path.parse)
result_path.parse = functools.cache(result_path.parse)
parse_once = functools.cache(AmazonStateLanguageParser.parse)


def parse(definition):
    _, tree = parse_once(definition)
    return Preprocessor().visit(tree), tree


AmazonStateLanguageParser.parse = staticmethod(parse)

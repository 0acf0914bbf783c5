// From evidence to causes, the likeliest first. What comes earlier in a boot explains what comes later.

import type { ErrorCode } from '../../error-codes';
import { type Cause, foreignCode } from '../../failure';
import { causesFirst } from '../../health';
import { few, shortened } from '../../phrases';
import { launchCause } from '../../resources/compute/launch-causes';
import { beganAsDelete } from '../../store/table/executions';
import { type Evidence, isMember, type MachineEvidence } from './evidence';
import { lacksMachines } from './gather';

/** These say that an operation stopped, but not why. */
const SYMPTOMS = new Set<ErrorCode>(['TimedOut', 'StepFailed', 'ExecutionFailed', 'Cancelled', 'Stopped']);
const MAX_SUSPECTS = 8;

const named = ({ id, group, boot }: MachineEvidence): string => `Machine ${id} of ${group ?? boot?.group}`;

function failedBoot(machine: MachineEvidence): Cause[] {
  const { id, boot } = machine;
  if (boot?.status !== 'failed') return [];
  return [
    {
      code: foreignCode(String(boot.error?.code ?? ('BootFailed' satisfies ErrorCode))),
      message: `${named(machine)} failed in its boot phase ${boot.phases.at(-1)?.name}: ${boot.error?.message}`,
      hint: `Its logs are in machines/${id}/.`,
    },
  ];
}

function unfinishedBoot(machine: MachineEvidence): Cause[] {
  const { id, boot, state } = machine;
  if (state !== 'InService') return [];
  if (boot === null) {
    const hint = `See machines/${id}/console.log. A machine that has just started needs a minute. After that, check its route to the internet and to S3, and its instance profile.`;
    return [{ code: 'AgentSilent', message: `${named(machine)} has not reported from its agent.`, hint }];
  }
  if (boot?.status !== 'running') return [];
  const phase = boot.phases.at(-1);
  const waits = boot.waitingFor ? `, and waits for ${boot.waitingFor}` : '';
  const message = `${named(machine)} has been in its boot phase ${phase?.name} since ${phase?.startedAt}${waits}.`;
  return [{ code: 'BootUnfinished', message, hint: `Its logs are in machines/${id}/.` }];
}

function failedLaunches({ groups = [], activities }: Evidence): Cause[] {
  return groups.filter(lacksMachines).flatMap(({ name }) => {
    const recent = Object.hasOwn(activities, name) ? activities[name] : [];
    const last = recent?.find(({ StatusCode = '' }) => /^(Successful|Failed|Cancelled)$/.test(StatusCode));
    if (!last?.StatusMessage || last.StatusCode === 'Successful') return [];
    const message = `Auto Scaling group ${name} could not launch a machine: ${last.StatusMessage}`;
    return (
      launchCause(name, last.StatusMessage) ?? { code: 'LaunchFailed', message, hint: 'See scaling-activities.json.' }
    );
  });
}

function validationFailures({ validation }: Evidence): Cause[] {
  return causesFirst(validation?.failures ?? []).map(({ kind, message }) => ({
    code: foreignCode(kind),
    message: `Not valid: ${message}`,
    hint: 'See validation.json.',
  }));
}

function waiting({ operation }: Evidence): Cause[] {
  if (operation?.status !== 'running') return [];
  const waits = operation.steps.flatMap(({ endedAt, waitingFor }) => (!endedAt && waitingFor) || []);
  const message = `The ${operation.kind} is still running${waits.length > 0 ? `, and waits for: ${few(waits)}` : ''}.`;
  return [{ code: 'StillRunning', message, hint: 'Nothing has failed yet.' }];
}

function nothingFound({ gaps, validation }: Evidence): Cause {
  const message = validation ? 'No fault was found.' : 'No fault was found, but the cluster was not checked.';
  return { code: 'NoFaultFound', message, hint: gaps.length > 0 ? 'Note what could not be gathered.' : '' };
}

export function suspects(evidence: Evidence): [Cause, ...Cause[]] {
  const { operation, record } = evidence;
  // The machine that has got least far is the one that the others wait for.
  const machines = evidence.machines
    .filter(({ state }) => state !== 'Gone')
    .sort((a, b) => (a.boot?.phases.length ?? 0) - (b.boot?.phases.length ?? 0));
  const [members, workers] = [machines.filter(isMember), machines.filter((machine) => !isMember(machine))];
  const error = operation?.error ? [operation.error] : [];
  // A request that was refused changed nothing, so it does not explain a cluster that has been ready.
  const harmless = record.readyAt !== undefined && !operation?.committed && !(operation && beganAsDelete(operation));
  const explains = error.filter(({ code }) => !SYMPTOMS.has(code) && !harmless);
  const leaving = record.doomed === true;
  const found = [
    ...explains,
    ...(leaving ? [] : [...members, ...workers].flatMap(failedBoot)),
    ...(leaving ? [] : [...failedLaunches(evidence), ...[...members, ...workers].flatMap(unfinishedBoot)]),
    ...(harmless ? [] : error),
    ...waiting(evidence),
    ...(leaving ? [] : validationFailures(evidence)),
    ...error,
  ].filter((cause, index, all) => all.findIndex(({ message }) => message === cause.message) === index);
  const [first = nothingFound(evidence), ...others] = found.slice(0, MAX_SUSPECTS).map(({ code, message, hint }) => ({
    code: foreignCode(shortened(code, 100)),
    message: shortened(message),
    // The reader has run it already.
    hint: shortened(hint.replace(/(Run )?`slipway diagnose[^`]*`[^.]*\. ?/g, '').trim()),
  }));
  return [first, ...others];
}

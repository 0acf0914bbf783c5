// A plan, for the person who approves it.
import type { Plan } from '../client';
import { counted } from '../counted';
import { problemLine } from './errors';
import { shownValue } from './plan-values';
import { oneLine, table } from './text';

function section(heading: string, lines: string[]): string | false {
  return lines.length > 0 && [heading, ...lines.map((line) => `  ${oneLine(line)}`)].join('\n');
}

function tableOf(heading: string[], rows: (string | number)[][]): string | false {
  return rows.length > 0 && table([heading, ...rows]);
}

function effects(plan: Plan): (string | false)[] {
  return [
    section(
      'Changes to the spec:',
      plan.specChanges.map(({ path, from, to }) => `${path}: ${shownValue(path, from)} -> ${shownValue(path, to)}`),
    ),
    tableOf(
      ['ACTION', 'RESOURCE', 'DETAIL'],
      plan.changes.map(({ action, resource, detail }) => [action, resource, detail ?? '']),
    ),
    tableOf(
      ['ACTION', 'MACHINE', 'GROUP', 'REASON'],
      [
        ...plan.machines.map(({ action, id, group, reason }) => [action, id, group, reason]),
        ...plan.newMachines.map(({ group, count }) => ['launch', `${count} new`, group, 'to reach its size']),
      ],
    ),
    tableOf(
      ['ACTION', 'ADD-ON'],
      plan.addons.map(({ action, name }) => [action, name]),
    ),
    tableOf(
      ['TAKEN AWAY', 'NAME', 'DETAIL'],
      plan.takenAway.map(({ kind, name, detail }) => [kind, name, detail]),
    ),
    tableOf(
      ['BEFORE THE UPGRADE', 'NAME', 'DETAIL'],
      (plan.upgradeChecks ?? []).map(({ kind, name, detail }) => [kind, name, detail]),
    ),
    section('Pending:', plan.pending),
    plan.apiOutage
      ? 'The Kubernetes API will be DOWN for part of the apply.'
      : plan.machines.length > 0 && 'The apply does not take the Kubernetes API down.',
  ];
}

function costText({ cost, monthlyCostUsd, monthlyCostChangeUsd: change, monthlyCostAsleepUsd: asleep }: Plan): string {
  return table([
    ['COST', 'QUANTITY', 'USD A MONTH'],
    ...cost.map(({ item, quantity, monthlyUsd }) => [item, quantity, monthlyUsd?.toFixed(2) ?? 'unknown']),
    ['Total', '', monthlyCostUsd.toFixed(2)],
    ['Change', '', `${change > 0 ? '+' : ''}${change.toFixed(2)}`],
    // A stack of an earlier release cannot stop a cluster.
    ...(asleep === undefined ? [] : [['While stopped', '', asleep.toFixed(2)]]),
  ]);
}

export function planText(plan: Plan): string {
  const { problems, hasChanges, etag } = plan;
  const ending =
    problems.length > 0
      ? [`${counted(problems.length, 'problem')}:`, ...problems.map(problemLine)].join('\n')
      : hasChanges && `To apply only if the cluster is still as planned, add --if-match ${etag}`;
  return [!hasChanges && problems.length === 0 && 'No changes.', ...effects(plan), costText(plan), ending]
    .filter(Boolean)
    .join('\n\n');
}

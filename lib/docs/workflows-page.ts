// Draws each workflow from its tree, as Mermaid text.
import { applyWorkflow } from '../../statemachines/apply';
import { deleteWorkflow } from '../../statemachines/delete';
import { restoreWorkflow } from '../../statemachines/restore';
import { retireWorkflow } from '../../statemachines/retire';
import { stopWorkflow } from '../../statemachines/stop';
import type { Flow } from '../engine/workflow';
import { FINISH } from '../operations/lifecycle/payload';
import { ROLLOUT_STEPS } from '../operations/rollout/steps';
import { SWEEP_STEPS } from '../operations/sweep/steps';
import { page } from './markdown';

const KEY = `A box is a Task state and a frame is a Parallel state, each under the name that the console shows. Every Task
state repeats, through a Choice and a Wait state, until its stage is done. In Apply, Delete, Restore and Stop a failure leads
to "Record failure". [Architecture](architecture.md#workflows) says what each stage does.`;

type Tree = Flow | { name: string } | Tree[];

/** The lines that draw a part of a workflow, and the ids by which arrows enter and leave it. */
interface Drawing {
  lines: string[];
  first?: string;
  last?: string;
}

const id = (name: string): string => name.replace(/\W+/g, '_');

function joined(before: Drawing, after: Drawing): Drawing {
  const arrow = before.last && after.first ? [`${before.last} --> ${after.first}`] : [];
  return { lines: [...before.lines, ...after.lines, ...arrow], first: before.first ?? after.first, last: after.last };
}

function draw(tree: Tree): Drawing {
  if (Array.isArray(tree)) return tree.map(draw).reduce(joined, { lines: [] });
  if ('keepGoing' in tree) return draw(tree.keepGoing);
  const node = `${id(tree.name)}["${tree.name}"]`;
  const inside = 'branches' in tree ? tree.branches.flatMap((branch) => draw(branch).lines) : [];
  const frame = [`subgraph ${node}`, ...['direction TB', ...inside].map((line) => `  ${line}`), 'end'];
  return { lines: inside.length > 0 ? frame : [node], first: id(tree.name), last: id(tree.name) };
}

const TREES: Record<string, Tree> = {
  Apply: [applyWorkflow, { name: FINISH }],
  Delete: [deleteWorkflow, { name: FINISH }],
  Restore: [restoreWorkflow, { name: FINISH }],
  Stop: [stopWorkflow, { name: FINISH }],
  Retire: retireWorkflow,
  Rollout: [ROLLOUT_STEPS.wave, ROLLOUT_STEPS.soak].map((name) => ({ name })),
  Sweep: [SWEEP_STEPS.plan, SWEEP_STEPS.page, SWEEP_STEPS.finish].map((name) => ({ name })),
};

export function workflowsPage(): string {
  const pictures = Object.entries(TREES).flatMap(([name, tree]) => [
    `## ${name}`,
    ['```mermaid', 'flowchart TD', ...draw(tree).lines.map((line) => `  ${line}`), '```'].join('\n'),
  ]);
  const sweep = `"${SWEEP_STEPS.page}" runs in a Map state, once for each page of clusters and for three pages at a time.`;
  const rollout = `"${ROLLOUT_STEPS.soak}" leads back to "${ROLLOUT_STEPS.wave}" for each further wave.`;
  return page(['# The state machines', KEY, ...pictures, `${sweep}\n${rollout}`]);
}

// Every operation is cancelled in every stage, and then followed by the same request, the earlier spec, or a delete.
import { FULL, seeded, shuffled } from './faults';
import { type Named, SCENARIOS } from './operations';
import type { Request } from './requests';
import { onSite, type Site } from './site';
import { START, Stages } from './stages';
import type { Subject } from './subject';
import { Trials } from './trials';

const SEQUELS = ['same request', 'earlier spec', 'delete'] as const;
type Sequel = (typeof SEQUELS)[number];

/** A stage with no more writes than this lasts two or three steps, so a cancel in its first will do for it. */
const SHORT_STAGE = 6;

/** A cancel comes at the stage's nth write, or at its last if it has fewer this time. */
interface Aim {
  stage: string;
  nth: number;
}

/** Gives the stages in which the cancel landed: none if the operation ended without coming to that stage. */
async function cancelAt(subject: Subject, request: Request, { stage, nth }: Aim, hurried: boolean) {
  const stages = new Stages();
  let [seen, landed] = [0, undefined];
  const onWrite = async (write) => {
    const open = stages.at(write);
    const aimed = open.find(({ name }) => name === stage);
    if (landed || !aimed || (!aimed.ends && seen++ < nth)) return;
    landed = open;
    await subject.cancel();
  };
  const { status, problem } = await subject.perform(request, { onWrite, hurried });
  if (landed) subject.story.push(`that cancel landed in: ${landed.map(({ name }) => name).join(', ')}`);
  if (landed ? status !== 'cancelled' : problem) subject.report('failed', problem ?? 'the cancel had no effect');
  return landed ?? [];
}

/** A create is resumed with an apply. */
const again = (subject: Subject, request: Request) =>
  request.send === 'create' ? subject.asking(subject.shape) : request;

/** Gives the request that is still to be finished, if any. That run is then the one to be cancelled in the next stage. */
async function follow(subject: Subject, { oneWay }: Named, request: Request, sequel: Sequel) {
  if (sequel === 'same request' && request.send !== 'sweep') return again(subject, request);
  const earlier = subject.asking(subject.shape);
  const next = { 'same request': request, 'earlier spec': earlier, delete: { send: 'delete', purge: false } }[sequel];
  const { status, problem } = await subject.perform(next as Request);
  // A delete or a one-way change cannot be taken back, and the sweep pauses after a repair that did not finish.
  // Only the workflow can tell whether an upgrade's API server has started.
  const refused = status === 'refused' || /PreflightFailed .*cannot downgrade|UpgradeStarted/.test(problem ?? '');
  if (refused && sequel === 'earlier spec' && (oneWay || subject.doomed)) return request;
  if (problem && !(status === 'refused' && next.send === 'sweep')) subject.report('failed', problem);
  if (problem) await subject.bringToRest();
  return undefined;
}

/** How many writes each stage of a calm run has. */
async function stagesOf(trials: Trials): Promise<Map<string, number>> {
  const [stages, writes] = [new Stages(), new Map<string, number>()];
  const onWrite = async (write) => {
    for (const { name } of stages.at(write)) writes.set(name, (writes.get(name) ?? 0) + 1);
  };
  const { operation } = await trials.calm({ onWrite });
  expect([...writes.keys()].sort()).toEqual([START, ...operation.steps.map(({ name }) => name)].sort());
  return writes;
}

/** How far into a stage the cancel comes. Of the three sequels, one follows an early cancel, and one a late one. */
function shareOf({ name }: Named, stage: string, sequel: Sequel): number {
  return (seeded(name, stage) + SEQUELS.indexOf(sequel) / SEQUELS.length) % 1;
}

/** Gives the stages in which no cancel could be made to land. */
async function cancelBefore(sequel: Sequel, trials: Trials, scenario: Named, writes: Map<string, number>) {
  const all = [...writes.keys()];
  const waiting = new Set(FULL ? all : [all[Math.floor(seeded(sequel) * all.length)]]);
  const missed = [];
  let unfinished: Request | undefined;
  for (const stage of waiting) {
    const aim = { stage, nth: Math.floor(shareOf(scenario, stage, sequel) * writes.get(stage)) };
    let landed = [];
    // A resumed run may have no work left in this stage. Then a fresh one is cancelled there.
    for (const resumed of unfinished ? [unfinished, undefined] : [undefined]) {
      const request = resumed ?? (await trials.prepare());
      landed = await cancelAt(trials.subject, request, aim, sequel === 'delete');
      unfinished = landed.length > 0 ? await follow(trials.subject, scenario, request, sequel) : undefined;
      trials.count({ cancelledIn: landed.map(({ name }) => name) });
      if (landed.length > 0) break;
    }
    if (landed.length === 0) missed.push(`${stage}, then ${sequel}`);
    // A long stage that had only just begun still gets a cancel of its own.
    for (const { name, begins } of landed) if (!begins || writes.get(name) <= SHORT_STAGE) waiting.delete(name);
  }
  if (unfinished) await trials.subject.expectSuccess(unfinished);
  trials.count({ missed });
  return missed;
}

async function cancelEverywhere(site: Site, scenario: Named) {
  const trials = new Trials(site, 'cancels', scenario);
  const writes = await stagesOf(trials);
  // A create has no earlier spec, and after a delete another is the same request.
  const idle = { create: 'earlier spec', 'keeping delete': 'delete' }[scenario.name];
  const missed = [];
  for (const sequel of SEQUELS.filter((each) => each !== idle)) {
    missed.push(...(await cancelBefore(sequel, trials, scenario, writes)));
  }
  await trials.clear();
  expect([...trials.found, ...missed]).toEqual([]);
}

const standing = SCENARIOS.filter(({ oneWay, kind }) => !oneWay && kind !== 'create' && kind !== 'delete');

test.concurrent.each(FULL ? SCENARIOS : shuffled(standing).slice(-1))(
  'cancels: $name can be cancelled in each stage, whatever follows',
  (scenario) => onSite((site) => cancelEverywhere(site, scenario)),
  3_600_000,
);

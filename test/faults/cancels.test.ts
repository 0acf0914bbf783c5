// Every operation is cancelled in every stage, and then followed by the same request, the earlier spec, or a delete.
import { FULL, isRead, seeded, shuffled } from './faults';
import { type Named, SCENARIOS } from './operations';
import type { Request } from './requests';
import { onSite, type Site } from './site';
import { START, Stages, spelled } from './stages';
import type { Subject } from './subject';
import { Trials } from './trials';

const SEQUELS = ['same request', 'earlier spec', 'delete'] as const;
type Sequel = (typeof SEQUELS)[number];

/** A stage with no more writes than this is polled once or twice, so a cancel in the stage beside it will do for it. */
const SHORT_STAGE = 6;

/** What a calm run showed of a stage. */
interface Seen {
  writes: number;
  /** It changed something outside the table. */
  acts: boolean;
}

/** A cancel comes at the stage's nth write, or at its last if it has fewer this time. */
interface Aim {
  stage: string;
  nth: number;
  /** All the stages of a calm run. */
  known: string[];
}

/** Gives the stages in which the cancel landed: none if the operation ended without coming to that stage. */
async function cancelAt(subject: Subject, request: Request, { stage, nth, known }: Aim, hurried: boolean) {
  const stages = new Stages(known);
  let [seen, landed] = [0, undefined];
  const onWrite = async (write) => {
    const open = stages.at(write);
    const aimed = open.find(({ name, writes }) => writes && name === stage);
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
  const earlier = subject.isAsleep ? { send: 'start' } : subject.asking(subject.shape);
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

async function stagesOf(trials: Trials): Promise<Map<string, Seen>> {
  const [stages, writers] = [new Stages(), []];
  const onWrite = async (write) => {
    writers.push(stages.at(write).find(({ writes }) => writes)?.name);
  };
  const { operation, calls } = await trials.calm({ onWrite });
  const acting = calls.filter((call) => call.service !== 'dynamodb' && !isRead(call)).map(({ state }) => state);
  const names = [START, ...operation.steps.map(({ name }) => spelled(name))];
  expect(writers).toEqual(expect.arrayContaining(names));
  const seen = (name: string): Seen => ({
    writes: writers.filter((writer) => writer === name).length,
    acts: name === START || acting.includes(name),
  });
  return new Map(names.map((name) => [name, seen(name)]));
}

/** The sequels take turns. Gives the stages in which no cancel could be made to land. */
async function cancelIn(all: string[], sequels: Sequel[], trials: Trials, scenario: Named, stages: Map<string, Seen>) {
  const known = [...stages.keys()];
  const waiting = new Set(FULL ? all : [all[Math.floor(seeded(...sequels) * all.length)]]);
  let turn = Math.floor(seeded(scenario.name) * sequels.length);
  const missed = [];
  let unfinished: Request | undefined;
  for (const stage of waiting) {
    const sequel = sequels[turn++ % sequels.length];
    const aim = { stage, nth: Math.floor(seeded(scenario.name, stage, sequel) * stages.get(stage).writes), known };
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
    // A long stage still gets a cancel of its own.
    for (const { name } of landed) if (stages.get(name).writes <= SHORT_STAGE) waiting.delete(name);
  }
  if (unfinished) await trials.subject.expectSuccess(unfinished);
  trials.count({ missed });
  return missed;
}

async function cancelEverywhere(site: Site, scenario: Named) {
  const trials = new Trials(site, 'cancels', scenario);
  const stages = await stagesOf(trials);
  // A create has no earlier spec, and after a delete another is the same request.
  const idle = { create: 'earlier spec', 'keeping delete': 'delete' }[scenario.name];
  const others = SEQUELS.filter((each) => each !== idle && each !== 'same request');
  const all = [...stages.keys()];
  // A cancel in a stage that only reads leaves what one at the end of an earlier stage does.
  const acting = all.filter((name) => stages.get(name).acts);
  const missed = [
    ...(await cancelIn(all, ['same request'], trials, scenario, stages)),
    ...(await cancelIn(acting, others, trials, scenario, stages)),
  ];
  await trials.clear();
  expect([...trials.found, ...missed]).toEqual([]);
}

const standing = SCENARIOS.filter(({ oneWay, kind }) => !oneWay && kind !== 'create' && kind !== 'delete');

test.concurrent.each(FULL ? SCENARIOS : shuffled(standing).slice(-1))(
  'cancels: $name can be cancelled in each stage, whatever follows',
  (scenario) => onSite((site) => cancelEverywhere(site, scenario)),
  3_600_000,
);

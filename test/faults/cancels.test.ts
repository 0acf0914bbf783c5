// Every operation is cancelled in every stage, and then followed by the same request, the earlier spec, or a delete.
import { FULL, seeded, shuffled } from './faults';
import { type Named, SCENARIOS } from './operations';
import type { Request } from './requests';
import { onSite, type Site } from './site';
import { Stages } from './stages';
import type { Subject } from './subject';
import { Trials } from './trials';

const SEQUELS = ['same request', 'earlier spec', 'delete'] as const;
type Sequel = (typeof SEQUELS)[number];

/** Before the workflow has stored anything. */
const START = 'its start';

/** A cancel comes at the stage's nth write, or at its last if it has fewer this time. */
interface Aim {
  stage: string;
  nth: number;
}

/** Gives the stages in which the cancel landed. */
async function cancelAt(subject: Subject, request: Request, { stage, nth }: Aim, hurried: boolean): Promise<string[]> {
  const stages = new Stages();
  let [seen, landed] = [0, undefined];
  const onWrite = async (write) => {
    const open = stages.at(write);
    const aimed = open.find(({ name }) => name === stage);
    const due = stage === START || (aimed && (aimed.ends || seen++ === nth));
    if (landed || !due) return;
    landed = stage === START ? [START] : open.map(({ name }) => name);
    await subject.cancel();
  };
  const { status, problem } = await subject.perform(request, { onWrite, hurried });
  if (landed) subject.story.push(`that cancel landed in: ${landed.join(', ')}`);
  if (landed ? status !== 'cancelled' : problem) subject.report('failed', problem ?? 'the cancel had no effect');
  return landed ?? [];
}

async function follow(subject: Subject, { oneWay }: Named, request: Request, sequel: Sequel) {
  const earlier = subject.asking(subject.shape);
  // A create is resumed with an apply.
  const same = request.send === 'create' ? earlier : request;
  const next = { 'same request': same, 'earlier spec': earlier, delete: { send: 'delete', purge: false } }[sequel];
  const { status, problem } = await subject.perform(next as Request);
  // The sweep pauses after a repair that did not finish, and a delete or a one-way change cannot be taken back.
  const mayRefuse = next.send === 'sweep' || (sequel === 'earlier spec' && (oneWay || subject.doomed));
  if (problem && !(mayRefuse && status === 'refused')) subject.report('failed', problem);
  if (problem) await subject.bringToRest();
}

/** How many writes each stage of a calm run has. */
async function stagesOf(trials: Trials): Promise<Map<string, number>> {
  const [stages, writes] = [new Stages(), new Map([[START, 1]])];
  const onWrite = async (write) => {
    for (const { name } of stages.at(write)) writes.set(name, (writes.get(name) ?? 0) + 1);
  };
  const { operation } = await trials.calm({ onWrite });
  expect([...writes.keys()].sort()).toEqual([START, ...operation.steps.map(({ name }) => name)].sort());
  return writes;
}

async function cancelEverywhere(site: Site, scenario: Named) {
  const trials = new Trials(site, 'cancels', scenario);
  const writes = await stagesOf(trials);
  const missed = [];
  // A create has no earlier spec, and after a delete another is the same request.
  const idle = { create: 'earlier spec', delete: scenario.name === 'purge' ? undefined : 'delete' }[scenario.send];
  for (const sequel of SEQUELS.filter((each) => each !== idle)) {
    const all = [...writes.keys()];
    const waiting = new Set(FULL ? all : [all[Math.floor(seeded(sequel) * all.length)]]);
    for (const stage of waiting) {
      const request = await trials.prepare();
      const nth = Math.floor(seeded(scenario.name, stage, sequel) * writes.get(stage));
      const landed = await cancelAt(trials.subject, request, { stage, nth }, sequel === 'delete');
      if (landed.length > 0) await follow(trials.subject, scenario, request, sequel);
      else missed.push(`${stage}, then ${sequel}`);
      // A stage that begins and ends in one write has no other place. Each longer one gets a cancel of its own.
      for (const each of landed) if (writes.get(each) === 1) waiting.delete(each);
      trials.count({ cancelledIn: landed });
    }
  }
  await trials.clear();
  trials.count({ missed });
  expect([...trials.found, ...missed]).toEqual([]);
}

const standing = SCENARIOS.filter(({ oneWay, kind }) => !oneWay && kind !== 'create' && kind !== 'delete');

test.concurrent.each(FULL ? SCENARIOS : shuffled(standing).slice(-1))(
  'cancels: $name can be cancelled in each stage, whatever follows',
  (scenario) => onSite((site) => cancelEverywhere(site, scenario)),
  3_600_000,
);

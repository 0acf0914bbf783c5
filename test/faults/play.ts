// Plays one sequence of steps. Any step may be refused or fail: what counts is what the observer sees.
import { faultOf, faultOn } from './faults';
import { leftovers } from './observer/leftovers';
import { SCENARIOS } from './operations';
import type { Step } from './sequences';
import { SMALLEST } from './shapes';
import type { Site } from './site';
import { Subject, type Trouble } from './subject';
import type { Counts, Finding } from './tally';

/** One on which every scenario changes something. */
const FIRST_SHAPE = { ...SMALLEST, version: '1.33', spare: true } as const;

function faultsOf({ stack }: Site, { fault, meanwhile }: Step): object[] {
  // A step that dies just before its cancel blocks the cluster for two minutes of real time.
  if (!fault || (fault.name === 'death' && meanwhile?.event === 'cancel')) return [];
  const { name, service, skip } = fault;
  const actions = name === 'empty' ? ['Describe*', 'List*', 'Get*', 'Query'] : ['*'];
  return actions.map((action) => ({
    ...faultOn({ service, action }, name),
    caller: `${stack.name}-*`,
    skip,
    every: 3,
    times: 3,
  }));
}

class Game {
  readonly counts = { faults: [], cancelledIn: [], steps: 0 } satisfies Counts;
  readonly subjects: Subject[] = [];
  private readonly current = new Map<string, Subject>();

  constructor(private readonly site: Site) {}

  async take(step: Step): Promise<void> {
    const subject = await this.subjectFor(step);
    const scenario = SCENARIOS.find(({ name }) => name === step.do);
    if (scenario || step.do === 'earlier spec') {
      const request = scenario ? await scenario.prepare(subject) : subject.asking(subject.shape);
      const { calls, operation } = await subject.perform(request, this.troubleOf(subject, step));
      this.counts.faults.push(...calls.flatMap((call) => faultOf(call) ?? []));
      if (operation?.status === 'cancelled') this.counts.cancelledIn.push(`any ${operation.kind}`);
    } else await this.site.under(faultsOf(this.site, step), () => this.befall(subject, step.do));
    await this.site.settle();
    for (const { observer } of this.subjects) await observer.look();
    this.counts.steps++;
  }

  private async subjectFor({ on, do: deed }: Step): Promise<Subject> {
    const standing = this.current.get(on);
    // A deleted cluster can still be purged.
    if (standing?.observer.cluster || (standing && deed === 'purge')) return standing;
    const subject = new Subject(this.site, FIRST_SHAPE);
    this.subjects.push(subject);
    this.current.set(on, subject);
    if (deed !== 'create') await subject.expectSuccess(subject.asking(subject.shape, 'create'));
    return subject;
  }

  private troubleOf(subject: Subject, step: Step): Trouble {
    const { meanwhile } = step;
    let writes = 0;
    const onWrite = async () => writes++ === meanwhile.write && this.befall(subject, meanwhile.event, false);
    return { faults: faultsOf(this.site, step), onWrite: meanwhile && onWrite };
  }

  private async befall(subject: Subject, event: string, toItsEnd = true): Promise<void> {
    if (event === 'cancel') await subject.cancel();
    else if (event !== 'sweep') await subject.lose(event === 'lose a member' ? 'member' : 'worker');
    else await (toItsEnd ? this.site.sweep() : this.site.ask('POST', '/sweep'));
    if (toItsEnd) await this.site.settle();
  }
}

/** Stops at the first step with a finding. In any case it ends with every cluster purged. */
export async function play(site: Site, steps: Step[]): Promise<{ counts: Counts; findings: Finding[] }> {
  const game = new Game(site);
  const findings: Finding[] = [];
  const gather = () => findings.push(...game.subjects.flatMap((subject) => subject.takeFindings()));
  for (const step of steps) {
    await game.take(step);
    if (gather() > 0) break;
  }
  for (const subject of game.subjects) {
    if (findings.length === 0) await subject.bringToRest();
    await subject.purge();
    gather();
  }
  return { counts: game.counts, findings: [...findings, ...(await leftovers(site))] };
}

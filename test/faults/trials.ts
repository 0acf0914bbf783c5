// Runs one scenario again and again, on a standing cluster for as long as that will do.
import { leftovers } from './observer/leftovers';
import { type Named, startingShape } from './operations';
import type { Request } from './requests';
import type { Site } from './site';
import { type Outcome, Subject, type Trouble } from './subject';
import { type Counts, type Finding, tally } from './tally';

export class Trials {
  readonly found: Finding[] = [];
  subject?: Subject;

  constructor(
    private readonly site: Site,
    private readonly part: string,
    readonly scenario: Named,
  ) {}

  /** Brings a cluster to where the scenario starts, and gives the scenario's request. */
  async prepare(): Promise<Request> {
    const { scenario, subject } = this;
    if (subject?.isAsleep) await this.must({ send: 'start' });
    const wanted = { ...subject?.shape, ...scenario.from };
    const fits = JSON.stringify(wanted) === JSON.stringify(subject?.shape);
    if (!subject?.isReady || subject.doomed || scenario.send === 'create' || (scenario.oneWay && !fits)) {
      await this.clear();
      this.subject = new Subject(this.site, startingShape(scenario));
      if (scenario.send !== 'create') await this.must(this.subject.asking(this.subject.shape, 'create'));
    } else if (!fits) await this.must(subject.asking(wanted));
    return scenario.prepare(this.subject);
  }

  /** The scenario with nothing in its way. */
  async calm(trouble?: Trouble): Promise<Outcome> {
    const outcome = await this.must(await this.prepare(), trouble);
    expect(outcome.operation.kind).toBe(this.scenario.kind);
    return outcome;
  }

  /** Counts one trial, with what the observer has found since the last. */
  count(counts: Counts, more: Finding[] = []): void {
    const findings = [...(this.subject?.takeFindings() ?? []), ...more];
    tally(this.part, this.scenario.name, counts, findings);
    this.found.push(...findings);
  }

  /** Purges the cluster, after which nothing may be left. */
  async clear(): Promise<void> {
    if (!this.subject) return;
    await this.subject.purge();
    const story = this.subject.story.slice(-6);
    const left = (await leftovers(this.site)).map((finding) => ({ ...finding, story }));
    this.count({}, left);
    this.subject = undefined;
  }

  private async must(request: Request, trouble?: Trouble): Promise<Outcome> {
    const outcome = await this.subject.expectSuccess(request, trouble);
    this.count({});
    if (outcome.problem) throw new Error(`With no fault, ${request.send} gave: ${outcome.problem}`);
    return outcome;
  }
}

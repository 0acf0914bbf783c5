// The writes that a cluster's API has acknowledged, and what it may therefore hold.
import { readData, writeData } from '../../../local-cloud/machines/modelled/data';
import type { Site } from '../site';

type History = Set<string>;

export class Writes {
  /** One, but for a restore that was cut short: until an API serves again, it may or may not have taken effect. */
  private possible: History[] = [new Set()];
  /** Of the restore that is running. */
  private restored?: History;
  private count = 0;

  constructor(
    private readonly site: Site,
    private readonly onLoss: (detail: string) => void,
  ) {}

  /** What the cluster held when it last served. */
  get acknowledged(): string[] {
    return [...this.possible[0]];
  }

  /** Reads everything back, and writes once more. False if no API serves. */
  async use(clusterId: string): Promise<boolean> {
    const { ssm } = this.site.aws;
    const data = await readData(ssm, clusterId);
    if (!data) return false;
    const held = Object.keys(data);
    let history = this.possible.find((each) => each.size === held.length && held.every((key) => each.has(key)));
    if (!history) {
      this.onLoss(`the cluster holds [${held}], not ${this.possible.map((each) => `[${[...each]}]`).join(' or ')}`);
      history = new Set(held);
    }
    this.possible = [...new Set([history, this.restored ?? history])];
    const key = `write-${++this.count}.`;
    if (await writeData(ssm, clusterId, key, 'acknowledged')) history.add(key);
    return true;
  }

  restoreBegins(keysInBackup: string[]): void {
    this.restored = new Set(keysInBackup);
    this.possible.push(this.restored);
  }

  /** From here on, whatever an API serves must stay. */
  restoreEnds(status: string): void {
    if (this.restored && status === 'succeeded') this.possible = [this.restored];
    if (status === 'refused') this.possible = this.possible.filter((each) => each !== this.restored);
    this.restored = undefined;
  }
}

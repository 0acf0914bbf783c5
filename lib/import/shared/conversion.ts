// What one import has found so far.
import { regionOfZone } from '../../spec/checks/network';
import type { Problem } from '../../spec/problems';
import type { ClusterInput } from '../../spec/schema';

/** `--strict` fails when a setting of one of these kinds is dropped. */
export type Concern = 'access' | 'egress' | 'encryption';

export interface Note {
  /** In the input. */
  path: string;
  action: 'changed' | 'dropped';
  message: string;
}

export type Place = Omit<Problem, 'message'>;

export type SpecDraft = NonNullable<ClusterInput['spec']>;
export type NetworkDraft = NonNullable<SpecDraft['network']>;
export type ApiDraft = NonNullable<SpecDraft['api']>;
export type ControlPlaneDraft = NonNullable<SpecDraft['controlPlane']>;
export type WorkerDraft = NonNullable<SpecDraft['workers']>[number];
export type AccessDraft = NonNullable<SpecDraft['access']>[number];
export type AddonDraft = NonNullable<SpecDraft['addons']>[number];
export type AccountDraft = NonNullable<NonNullable<SpecDraft['iam']>['serviceAccounts']>[number];

/** What a reader makes of its input. Undefined and empty values are left out later. */
export interface Draft {
  name?: string;
  spec: SpecDraft;
}

export class Conversion {
  readonly notes: Note[] = [];
  readonly problems: Problem[] = [];
  readonly placeholders: Problem[] = [];
  /** The dropped settings that `--strict` fails for. */
  readonly losses: Problem[] = [];
  /** Where each text was read, so that a problem with the converted spec can point into the input. */
  readonly origins = new Map<string, Place>();
  private readonly defaults = new Set<string>();
  /** Set by the reader, as soon as it knows. */
  sourceRegion?: string;

  constructor(readonly targetRegion?: string) {}

  get region(): string | undefined {
    return this.targetRegion ?? this.sourceRegion;
  }

  get moves(): boolean {
    return this.sourceRegion !== undefined && this.region !== this.sourceRegion;
  }

  /** The zone with the same letter in the region that the cluster moves to. */
  zone(name: string): string {
    const { targetRegion } = this;
    return targetRegion && regionOfZone(name) !== targetRegion ? `${targetRegion}${name.slice(-1)}` : name;
  }

  /** Marks a value as the source tool's default, which the output says in a comment. */
  byDefault<T extends string | number | boolean>(key: string, value: T): T {
    this.defaults.add(`${key}=${value}`);
    return value;
  }

  isDefault(key: unknown, value: unknown): boolean {
    return this.defaults.has(`${key}=${value}`);
  }
}

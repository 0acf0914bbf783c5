// What each add-on has put into the cluster. It is kept there, so a restore brings back the one that fits.

import { isSame, type ObjectRef } from '../../spec/manifests';
import type { KubeApi } from '../kubernetes/api';

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const SET_LABEL = 'slipway.io/addon-set';

export interface Listed extends ObjectRef {
  /** It was there before the add-on, and so outlives it. */
  borrowed?: boolean;
  /** Of a Job: the digest of the spec with which it was last started. */
  ran?: string;
}

/** Written before the change that it describes, so it may list too much and never too little. */
export interface Entry {
  formatVersion: 1;
  name: string;
  /** Its place in the set. */
  position: number;
  objects: Listed[];
  /** `digest` is that of the source, once it is installed. */
  release?: { namespace: string; digest?: string };
}

export class Inventory {
  private constructor(
    private readonly api: KubeApi,
    private readonly set: string,
    private readonly entries: Map<string, Entry>,
  ) {}

  static async read(api: KubeApi, set: string): Promise<Inventory> {
    const maps = await api.list<{ data: { entry: string } }>(CONFIG_MAPS, { labelSelector: `${SET_LABEL}=${set}` });
    const entries = maps.map(({ data }) => JSON.parse(data.entry) as Entry);
    return new Inventory(api, set, new Map(entries.map((entry) => [entry.name, entry])));
  }

  get(name: string): Entry | undefined {
    return this.entries.get(name);
  }

  all(): Entry[] {
    return [...this.entries.values()].sort((a, b) => a.position - b.position);
  }

  listed(addon: string, ref: ObjectRef): Listed | undefined {
    return this.get(addon)?.objects.find((each) => isSame(each, ref));
  }

  async amend(addon: string, ref: ObjectRef, fields: Pick<Listed, 'borrowed' | 'ran'>): Promise<void> {
    const entry = this.get(addon);
    if (!entry) return;
    const objects = entry.objects.map((each) => (isSame(each, ref) ? { ...each, ...fields } : each));
    await this.save({ ...entry, objects });
  }

  async save(entry: Entry): Promise<void> {
    const text = JSON.stringify(entry);
    if (text === JSON.stringify(this.get(entry.name))) return;
    const metadata = { name: this.nameOf(entry), labels: { [SET_LABEL]: this.set } };
    const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { entry: text } };
    await this.api.apply(`${CONFIG_MAPS}/${metadata.name}`, JSON.stringify(map), 'slipway-agent');
    this.entries.set(entry.name, entry);
  }

  async drop(entry: Entry): Promise<void> {
    await this.api.delete(`${CONFIG_MAPS}/${this.nameOf(entry)}`);
    this.entries.delete(entry.name);
  }

  private nameOf({ name }: Entry): string {
    return `slipway-addon.${this.set}.${name}`;
  }
}

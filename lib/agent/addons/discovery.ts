import { groupOf, type ObjectRef } from '../../spec/manifests';
import { ifFound, type KubeApi } from '../kubernetes/api';

interface Served {
  name: string;
  kind: string;
  namespaced: boolean;
}

const rootOf = (apiVersion: string): string =>
  apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;

/** Finds where the API keeps an object. Only what is served is remembered: the rest is asked for again. */
export class Discovery {
  private readonly served = new Map<string, Served[]>();

  constructor(private readonly api: KubeApi) {}

  /** Undefined while the object's kind is not served in its version. */
  async pathOf({ apiVersion, kind, name, namespace = 'default' }: ObjectRef): Promise<string | undefined> {
    const find = (): Served | undefined =>
      this.served.get(apiVersion)?.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!find()) {
      const listed = await ifFound(this.api.get<{ resources: Served[] }>(rootOf(apiVersion)));
      this.served.set(apiVersion, listed?.resources ?? []);
    }
    const resource = find();
    const scope = resource?.namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : '';
    return resource && `${rootOf(apiVersion)}${scope}/${resource.name}/${encodeURIComponent(name)}`;
  }

  /** For an object that was applied long ago, in a version that may have been retired since. */
  async pathInAnyVersion(ref: ObjectRef): Promise<string | undefined> {
    const asApplied = await this.pathOf(ref);
    if (asApplied || !groupOf(ref)) return asApplied;
    const group = await ifFound(this.api.get<{ versions: { groupVersion: string }[] }>(`/apis/${groupOf(ref)}`));
    for (const { groupVersion } of group?.versions ?? []) {
      const path = await this.pathOf({ ...ref, apiVersion: groupVersion });
      if (path) return path;
    }
    return undefined;
  }
}

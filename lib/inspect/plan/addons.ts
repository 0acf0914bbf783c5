// The add-ons that an apply installs or changes, also where the spec has not changed.

import { clusterAddons, enabledAddons, systemAddons } from '../../addons';
import { predictedSource } from '../../addons/manifests';
import { Failure } from '../../failure';
import { serviceAccountRoleKey } from '../../resources/identity/service-account-role';
import type { ReadContext } from '../../resources/shared/resource';
import { kindOfReference } from '../../spec/files';
import type { Findings } from '../preflight/types';
import { appliedDigests, type Digests, digestsOf } from '../record/addons';

export interface AddonChange {
  /** Slipway's own begin with `slipway.`. */
  name: string;
  action: 'install' | 'update';
}

async function wantedDigests(context: ReadContext, findings: Findings): Promise<Digests> {
  // A role that is still to be made has no ARN yet.
  const roles = context.cluster.spec.iam.serviceAccounts
    .map(serviceAccountRoleKey)
    .map((key) => [key, { arn: 'new', ...context.state[key] }]);
  const predicted = { ...context, state: { ...context.state, ...Object.fromEntries(roles) } };
  const own = await clusterAddons(predicted, (_context, name, url) =>
    predictedSource(context, name, url).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      findings.unchecked.push(error.message);
      return { kind: 'url', url };
    }),
  );
  return digestsOf([...systemAddons(context), ...own]);
}

/** Only the control plane fetches these, so a plan cannot say that they are as they were. */
function fetchedEachTime({ cluster }: ReadContext): string[] {
  return enabledAddons(cluster.spec)
    .filter(({ manifest }) => manifest && kindOfReference(manifest) === 'https')
    .map(({ name }) => name);
}

async function compare(now: ReadContext, next: ReadContext, findings: Findings): Promise<AddonChange[]> {
  const [system, own] = [appliedDigests(now, 'system'), appliedDigests(now, 'cluster')];
  if (!system || !own) {
    findings.unchecked.push('No apply has recorded the add-ons yet, so they are taken to be those of the stored spec');
  }
  const applied = system && own ? new Map([...system, ...own]) : await wantedDigests(now, findings);
  const fetched = fetchedEachTime(next);
  return [...(await wantedDigests(next, findings))]
    .filter(([name, digest]) => applied.get(name) !== digest || fetched.includes(name))
    .map(([name]) => ({ name, action: applied.has(name) ? 'update' : 'install' }));
}

export async function addonChanges(now: ReadContext, next: ReadContext, findings: Findings): Promise<AddonChange[]> {
  for (const name of fetchedEachTime(next)) {
    findings.unchecked.push(`Every apply fetches the add-on ${name} from its URL again, which may have changed`);
  }
  try {
    return await compare(now, next, findings);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    findings.unchecked.push(`Could not work out the add-ons: ${error.message}`);
    return [];
  }
}

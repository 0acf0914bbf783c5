// Which deprecated APIs are in use. The API server counts from its own start and tells no times, so a member notes when
// a count has risen, and hands that on in its status.
import type { DeprecatedApi, Usage } from '../../protocol/reports';
import type { AgentContext } from '../base/context';
import { listObjects, REQUEST_TIMEOUT } from '../kubernetes/objects';

/** The metrics are megabytes. */
const READ_EVERY_MS = 10 * 60_000;
const REMEMBER_MS = 30 * 86_400_000;
const MAX_LISTED = 50;

interface Sample {
  labels: Record<string, string | undefined>;
  value: number;
}

interface Budget {
  metadata: { name: string; namespace: string };
  status?: { disruptionsAllowed?: number; expectedPods?: number };
}

/** The labels that are read here hold no quote. */
function samplesOf(metrics: string, name: string): Sample[] {
  return [...metrics.matchAll(new RegExp(`^${name}(?:\\{(.*)\\})? (\\S+)$`, 'gm'))].map(([, labels = '', value]) => ({
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, text]) => [key, text])),
    value: Number(value),
  }));
}

function apiOf({ labels: { group, version, resource } }: Sample): string {
  return `${group ? `${group}/` : ''}${version} ${resource}`;
}

export function deprecatedIn(metrics: string, last: Usage | undefined, now: Date): Omit<Usage, 'blockingBudgets'> {
  const readAt = now.toISOString();
  const processStart = samplesOf(metrics, 'process_start_time_seconds')[0]?.value;
  // It is worked out from the time of the boot, which moves a little when the clock is set.
  const isSameProcess = Math.abs((processStart ?? 0) - (last?.processStart ?? 0)) < 2;
  const remembered = (last?.deprecatedApis ?? []).map((api) => (isSameProcess ? api : { ...api, requests: 0 }));
  const apis = new Map(remembered.map((api): [string, DeprecatedApi] => [api.name, api]));
  const totals = samplesOf(metrics, 'apiserver_request_total');
  for (const sample of samplesOf(metrics, 'apiserver_requested_deprecated_apis')) {
    const [name, removedIn] = [apiOf(sample), sample.labels.removed_release];
    const requests = totals.reduce((sum, each) => sum + (apiOf(each) === name ? each.value : 0), 0);
    if (removedIn && requests > (apis.get(name)?.requests ?? 0))
      apis.set(name, { name, removedIn, lastUsedAt: readAt, requests });
  }
  // One that this process has counted stays, or its count would look new.
  const isKept = ({ lastUsedAt, requests }: DeprecatedApi): boolean =>
    requests > 0 || now.getTime() - Date.parse(lastUsedAt) < REMEMBER_MS;
  return { readAt, processStart, deprecatedApis: [...apis.values()].filter(isKept) };
}

export const isUsageDue = (last?: Usage): boolean => !last || Date.now() - Date.parse(last.readAt) >= READ_EVERY_MS;

export async function readUsage(agent: AgentContext, last?: Usage): Promise<Usage> {
  const metrics = await agent.kubectl(['get', '--raw=/metrics', REQUEST_TIMEOUT]);
  const budgets = await listObjects<Budget>(agent, '/apis/policy/v1/poddisruptionbudgets');
  const blockingBudgets = budgets
    .filter(({ status }) => status?.expectedPods && !status.disruptionsAllowed)
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  return { ...deprecatedIn(metrics, last, new Date()), blockingBudgets: blockingBudgets.slice(0, MAX_LISTED) };
}

// What is still there when every cluster has been purged.
import { paginateScan } from '@aws-sdk/lib-dynamodb';
import { accountOf } from '../../support/workflows';
import { poll, type Site } from '../site';
import { type Finding, judgeLeft } from '../tally';

/** AWS itself takes back a deleted load balancer's interfaces a little later. */
const GRACE_MS = 3_000;

/** The sweep's lock may stay, and so may a name's history, if it expires and holds no spec. */
async function lastingItems({ table, stack }: Site): Promise<string[]> {
  const lasting = [];
  for await (const { Items } of paginateScan({ client: table }, { TableName: stack.table })) {
    lasting.push(...Items.filter(({ pk, expiresAt, spec }) => pk !== 'SWEEP' && (!expiresAt || spec)));
  }
  return lasting.map(({ pk, sk }) => `${pk} ${sk}`);
}

const reported = new Set<string>();

/** In the account, the bucket and the table. Each thing is reported once. */
export async function leftovers(site: Site): Promise<Finding[]> {
  let [account, findings] = [site.empty, []];
  await poll(async () => {
    account = await accountOf(site);
    findings = judgeLeft(account, site.empty);
    return findings.length === 0;
  }, GRACE_MS);
  site.empty = account;
  const items = (await lastingItems(site)).filter((item) => !reported.has(site.home + item));
  for (const item of items) reported.add(site.home + item);
  return items.length > 0 ? [...findings, { verdict: 'leaked', detail: { items } }] : findings;
}

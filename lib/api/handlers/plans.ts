import { completeSpec } from '../../inspect/accept';
import { planCluster as planOf } from '../../inspect/plan';
import { chooseTtl } from '../../inspect/record/safeguards';
import { machinePolicy, POLICY_BEFORE_ID } from '../../resources/identity/policies';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { getCluster } from '../../store/table/clusters';
import type { Handler } from '../request';
import { missingUploads } from './uploads';

export const planCluster: Handler<'planCluster'> = async ({ params: { name }, query, body, requester: { caller } }) => {
  const stack = stackSettings();
  const [record, missing] = await Promise.all([getCluster(name), missingUploads(body)]);
  const { ttl, updateImage, force } = query;
  const { labels } = body.metadata;
  const spec = completeSpec(body, stack, record, ttl);
  const ttlFromRequest = chooseTtl(body.spec, record, ttl).fromRequest;
  const bucket = new Bucket(stack.bucket);
  const plan = await planOf({ name, spec, labels, record, stack, bucket, caller, updateImage, force, ttlFromRequest });
  const others = plan.problems.filter(({ path }) => !missing.some((each) => each.path === path));
  return { ...plan, problems: [...missing, ...others] };
};

export const getIamPolicy: Handler<'getIamPolicy'> = async ({ params: { name }, query, body }) => {
  const stack = stackSettings();
  const record = await getCluster(name);
  const policy = machinePolicy({ ...record, name, spec: completeSpec(body, stack, record), stack }, query.role);
  return { policy, notes: record ? [] : [POLICY_BEFORE_ID] };
};

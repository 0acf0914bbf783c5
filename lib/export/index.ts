// Exports a spec as Terraform. It reads AWS and writes nothing.

import { acceptSpec } from '../inspect/accept';
import { preflight } from '../inspect/preflight';
import { specRefusal } from '../inspect/record/refusal';
import { canonicalJson } from '../resources/identity/documents';
import { blueprintOf, readContextOf } from '../resources/shared/blueprint';
import type { Blueprint } from '../resources/shared/resource';
import { derivedClusterId } from '../spec/names';
import type { Cluster } from '../spec/schema';
import type { StackSettings } from '../stack-settings';
import { Bucket } from '../store/bucket/bucket';
import type { Caller, ClusterRecord } from '../store/table/records';
import { readLive } from './live';
import { renderTerraform, type TerraformExport } from './terraform';

export interface ExportInput {
  cluster: Cluster;
  /** The cluster of that name, if it exists. */
  record?: ClusterRecord;
  stack: StackSettings;
  caller: Caller;
}

/** Decides what the spec leaves open, as an apply would. */
async function resolve(
  { cluster, record, stack, caller }: ExportInput,
  bucket: Bucket,
): Promise<{ blueprint: Blueprint; notes: string[] }> {
  const { name } = cluster.metadata;
  const spec = acceptSpec(cluster, stack, record);
  // No check may stand between a user and the export of what already runs.
  if (record?.resolved && canonicalJson(spec) === canonicalJson(record.spec)) {
    return { blueprint: blueprintOf(record, stack), notes: [] };
  }

  // A random id would make every export differ from the one under review.
  const { id = derivedClusterId(name, stack.bucket), state = {}, generation = 1, createdBy = caller } = record ?? {};
  const { lifecycle = {}, resolved, workersRotation } = record ?? {};
  const found = await preflight({ name, id, spec, state, lifecycle, resolved, stack, bucket });
  if (!found.resolved) throw specRefusal(found.problems, 'Mend these, then export again.');
  const notes = found.unchecked.map((text) => `Not checked: ${text}`);
  if (record?.resolved) {
    notes.unshift(
      'This spec differs from the one that the cluster runs. Terraform will plan the part that is AWS resources; ' +
        "machines' configuration changes only with `slipway apply`, and a new group's machines cannot join before it.",
    );
  }
  return {
    blueprint: { name, id, spec, generation, createdBy, workersRotation, resolved: found.resolved, stack },
    notes,
  };
}

export async function exportTerraform(input: ExportInput): Promise<TerraformExport> {
  const { record, stack } = input;
  const bucket = new Bucket(stack.bucket);
  const { blueprint, notes } = await resolve(input, bucket);
  if (!record?.resolved) return renderTerraform(blueprint, undefined, notes);
  if (record.phase !== 'ready') notes.push(`The cluster's phase is ${record.phase}. Export again once it is ready.`);
  return renderTerraform(blueprint, await readLive({ ...readContextOf(record, stack), cluster: blueprint }), notes);
}

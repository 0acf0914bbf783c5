import { gunzipSync } from 'node:zlib';
import { Refusal } from '../../failure';
import { getCapture } from '../../store/table/captures';
import { getLastCluster } from '../../store/table/clusters';
import { beganAsDelete } from '../../store/table/executions';
import { getOperation, listOperations } from '../../store/table/operations';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';
import { requireCluster } from '../record/refusal';
import { archiveOf } from './archive';
import { Collector } from './collector';
import { gather } from './gather';
import { fitted, type Report, reportOf } from './report';

/** API Gateway gives up after 29 seconds. */
const GATHER_SECONDS = 15;
const READ_CAPTURE_SECONDS = 4;
/** In base64, the archive must fit Lambda's payload of 6 MB. */
const MAX_ARCHIVE_BYTES = 3_000_000;

export interface Diagnosis extends Omit<Report, 'files'> {
  cluster: string;
  operation?: string;
  source: 'live' | 'capture';
  files: string[];
  archive: Buffer;
}

/** The newest. A delete that worked is of no interest, so then the one before it. */
async function operationOf({ name, id: clusterId }: ClusterRecord, id?: string): Promise<OperationRecord | undefined> {
  if (id) {
    const operation = await getOperation(name, id);
    if (operation) return operation;
    throw new Refusal(404, 'NoSuchOperation', `${name} has no operation ${id}.`, `See \`slipway operations ${name}\`.`);
  }
  const own = (await listOperations(name, { limit: 2 })).items.filter((each) => each.clusterId === clusterId);
  return own.find((each) => !beganAsDelete(each) || each.status !== 'succeeded') ?? own[0];
}

function under(folder: string, files: Report['files']): Report['files'] {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}

/** The cluster as it is now; or, once its machines are being deleted, as it was when its create failed. */
export async function diagnose(
  name: string,
  operationId: string | undefined,
  isCaptured: (operation: OperationRecord) => boolean,
): Promise<Diagnosis> {
  const record = (await getLastCluster(name)) ?? (await requireCluster(name));
  const operation = await operationOf(record, operationId);
  const stored = new Collector(READ_CAPTURE_SECONDS);
  const [live, capture] = await Promise.all([
    gather(record, operation, GATHER_SECONDS).then(reportOf),
    operation?.error && isCaptured(operation)
      ? stored.attempt('The capture of the failure', async () => {
          const found = await readCapture(operation);
          if (!found) throw new Error('none was taken, or it has expired');
          return found;
        })
      : undefined,
  ]);
  const gone = record.doomed || record.phase === 'deleted' || operation?.clusterId !== record.id;
  const source = capture && gone ? 'capture' : 'live';
  const whole: Report =
    capture && gone
      ? { ...capture, files: { ...capture.files, ...under('now', live.files) } }
      : {
          ...live,
          gaps: [...live.gaps, ...stored.gaps],
          files: { ...live.files, ...under('at-failure', capture?.files ?? {}) },
        };
  const report = fitted(whole, MAX_ARCHIVE_BYTES);
  const about = operation ? `, ${operation.kind} ${operation.id} (${operation.status})` : '';
  const title = `Cluster ${name}${about}${source === 'capture' ? ', as it was when it failed' : ''}.`;
  const files = ['SUMMARY.txt', ...Object.keys(report.files)];
  return { ...report, cluster: name, operation: operation?.id, source, files, archive: archiveOf(title, report) };
}

async function readCapture({ cluster, id }: OperationRecord): Promise<Report | undefined> {
  const content = await getCapture(cluster, id);
  return content && (JSON.parse(gunzipSync(content).toString()) as Report);
}

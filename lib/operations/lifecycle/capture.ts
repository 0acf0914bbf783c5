import { inTime } from '../../in-time';
import { gather } from '../../inspect/diagnose/gather';
import { fitted, packed, reportOf } from '../../inspect/diagnose/report';
import { log } from '../../log';
import { MAX_CAPTURE_BYTES, saveCapture } from '../../store/table/captures';
import type { ClusterRecord, OperationRecord } from '../../store/table/records';

/** Short, because an API request may be the one that finds the failure and closes the operation. */
const GATHER_SECONDS = 8;
const CAPTURE_SECONDS = 12;

/** Keeps the evidence of a failure while its machines still exist. It never throws. */
export async function captureFailure(record: ClusterRecord, operation: OperationRecord): Promise<void> {
  const capture = async (): Promise<void> => {
    const report = reportOf(await gather(record, operation, GATHER_SECONDS));
    await saveCapture(operation.cluster, operation.id, packed(fitted(report, MAX_CAPTURE_BYTES)));
  };
  try {
    if (!(await inTime(capture(), CAPTURE_SECONDS * 1000))) log.warn('The failure was not captured in time');
  } catch (error) {
    log.warn('The failure was not captured', { error });
  }
}

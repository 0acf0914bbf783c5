// The sweep's part in maintenance windows. Outside its window, a cluster costs no call.
import { newerFor, type Releases } from '../../inspect/preflight/newer';
import { log } from '../../log';
import { few } from '../../phrases';
import { openWindow } from '../../spec/calendar';
import type { ClusterRecord, Validation } from '../../store/table/records';
import type { Intent } from '../lifecycle/start';

type Due = Pick<Intent, 'kind' | 'options' | 'reason' | 'marks'>;

/** At most one update begins in each window. Only a valid cluster gets one, or one that the last left unfinished. */
export async function maintenanceDue(
  record: ClusterRecord,
  { valid }: Validation,
  releases: Releases,
): Promise<Due | undefined> {
  const { spec, phase, changedBy, maintainedWindow = '' } = record;
  const { maintenance } = spec;
  const opened = maintenance && openWindow(maintenance, new Date())?.toISOString();
  const resumes = phase === 'failed' && changedBy?.kind === 'maintenance';
  if (!opened || opened <= maintainedWindow || !(valid || resumes)) return undefined;

  const updatePatch = maintenance.autoUpdate === 'patch';
  const newer = await newerFor(record, releases, { images: true, patches: updatePatch }).catch((cause: unknown) => {
    log.warn('Newer releases could not be looked for', { cluster: record.name, cause });
    return [];
  });
  // The look-ups take time, and the window may have closed meanwhile.
  if ((newer.length === 0 && !resumes) || !openWindow(maintenance, new Date())) return undefined;
  const why = resumes ? 'the last maintenance has not finished' : few(newer, 3);
  return {
    kind: 'maintenance',
    options: { updateImage: true, updatePatch },
    reason: `The maintenance window opened at ${opened}, and ${why}.`,
    marks: { maintainedWindow: opened },
  };
}

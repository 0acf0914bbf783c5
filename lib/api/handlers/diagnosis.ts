import { diagnose } from '../../inspect/diagnose';
import type { Handler } from '../request';

export const diagnoseCluster: Handler<'diagnoseCluster'> = async ({ params, body }) => {
  const diagnosis = await diagnose(params.name, body.operation);
  return { ...diagnosis, archive: diagnosis.archive.toString('base64') };
};

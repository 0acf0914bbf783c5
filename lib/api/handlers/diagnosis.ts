import { diagnose } from '../../inspect/diagnose';
import { kindOf } from '../../operations/kinds';
import type { Handler } from '../request';

export const diagnoseCluster: Handler<'diagnoseCluster'> = async ({ params, body }) => {
  const diagnosis = await diagnose(params.name, body.operation, (operation) => kindOf(operation).mayRollBack === true);
  return { ...diagnosis, archive: diagnosis.archive.toString('base64') };
};

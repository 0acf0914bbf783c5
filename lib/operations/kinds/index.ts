import type { OperationKind } from '../../store/table/records';
import { autoRepair } from './auto-repair';
import { create } from './create';
import { defrag } from './defrag';
import { deletion } from './delete';
import { drill } from './drill';
import type { Kind } from './kind';
import { maintenance } from './maintenance';
import { repair } from './repair';
import { restore } from './restore';
import { roll } from './roll';
import { rotate } from './rotate';
import { start } from './start';
import { stop } from './stop';
import { update } from './update';

export const KINDS: Record<OperationKind, Kind> = {
  create,
  update,
  repair,
  roll,
  delete: deletion,
  restore,
  drill,
  'auto-repair': autoRepair,
  defrag,
  rotate,
  stop,
  start,
  maintenance,
};

export const kindOf = ({ kind }: { kind: OperationKind }): Kind => KINDS[kind];

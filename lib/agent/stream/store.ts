// Puts pieces in the stack's bucket, and in the user's copy.

import { messageOf } from '../../failure';
import type { Piece } from '../../protocol/changes';
import { changesFolder } from '../../protocol/changes';
import { minorOf } from '../../spec/versions';
import { packPiece } from '../../store/bucket/pieces';
import { copyPlace, readKeys } from '../backup/snapshot';
import { readSettings } from '../base/stored';
import { ownPieces } from '../base/stored-backups';
import type { Cut } from './backlog';
import type { StreamMachine } from './machine';

/** An hour's pieces. After a longer outage the copy has a gap, up to its next snapshot. */
const MAX_UNCOPIED = 360;

export class PieceStore {
  /** Why the last copy failed. */
  copyProblem?: string;
  private readonly folder: string;
  private uncopied: string[] = [];
  private copyTo?: string;
  private copying?: Promise<void>;

  constructor(private readonly machine: StreamMachine) {
    this.folder = ownPieces(machine).folder;
  }

  /** False, and nothing is stored, if the settings no longer ask for the stream. */
  async store(generation: number, { until, ...cut }: Cut): Promise<boolean> {
    const { bucket, config } = this.machine;
    // Read after the changes, which may hold Secrets under a key that a rotation has just made.
    const [{ backup, keyArn }, pki] = await Promise.all([readSettings(this.machine), readKeys(this.machine)]);
    if (!backup?.continuous) return false;
    const minor = minorOf(config.cluster.kubernetesVersion);
    const { name, stored } = await packPiece({ formatVersion: 1, generation, ...cut, pki }, { until, minor });
    await bucket.write(this.folder + name, stored, { keyArn });
    this.copyTo = backup.copyTo;
    this.uncopied = backup.copyTo ? [...this.uncopied, name].slice(-MAX_UNCOPIED) : [];
    return true;
  }

  /** A member cannot look into the copy, and the machine that it replaces may have ended before it had copied these. */
  async copyAgain(pieces: Piece[]): Promise<void> {
    this.copyTo = (await readSettings(this.machine)).backup?.copyTo;
    const names = pieces.map(({ key }) => key.slice(this.folder.length));
    this.uncopied = this.copyTo ? [...new Set([...this.uncopied, ...names])].slice(-MAX_UNCOPIED) : [];
    void this.copy();
  }

  /** Copies what has yet to be. It never fails, and only one runs at a time. */
  copy(): Promise<void> {
    this.copying ??= this.copyAll()
      .then(
        () => undefined,
        (error: unknown) => `Could not copy etcd's changes to ${this.copyTo}: ${messageOf(error)}`,
      )
      .then((problem) => {
        [this.copyProblem, this.copying] = [problem, undefined];
      });
    return this.copying;
  }

  private async copyAll(): Promise<void> {
    const { machine } = this;
    if (this.copyProblem) this.copyTo = (await readSettings(machine)).backup?.copyTo;
    for (let name = this.uncopied[0]; name && this.copyTo; name = this.uncopied[0]) {
      const { bucket, root } = copyPlace(machine, this.copyTo);
      const piece = await machine.bucket.read(this.folder + name);
      if (piece) await bucket.write(changesFolder(root, machine.config.cluster.id) + name, piece.body);
      this.uncopied = this.uncopied.filter((each) => each !== name);
    }
  }
}

import type { Duplex } from 'node:stream';

const LENGTH_BYTES = 4;

/** A VPC's network: each Ethernet frame from one guest goes to the others. QEMU sends a frame's length before it. */
export class Hub {
  private readonly ports = new Set<Duplex>();

  plug(port: Duplex): void {
    this.ports.add(port);
    port.on('close', () => this.ports.delete(port)).on('error', () => port.destroy());
    let held = Buffer.alloc(0);
    port.on('data', (chunk: Buffer) => {
      held = Buffer.concat([held, chunk]);
      // Only whole frames, so that a guest which comes or goes meanwhile gets no half of one.
      while (held.length >= LENGTH_BYTES && held.length >= LENGTH_BYTES + held.readUInt32BE()) {
        const frame = held.subarray(0, LENGTH_BYTES + held.readUInt32BE());
        held = held.subarray(frame.length);
        for (const other of this.ports) if (other !== port) other.write(frame);
      }
    });
  }
}

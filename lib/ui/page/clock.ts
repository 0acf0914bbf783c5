import { useEffect, useState } from 'preact/hooks';

const listeners = new Set<() => void>();
setInterval(() => {
  for (const listener of listeners) listener();
}, 1000);

/** A value that depends on the time, or on anything else that changes unannounced. It is worked out again each second. */
export function useTicking<T>(compute: () => T): T {
  const value = compute();
  const [, redraw] = useState(0);
  useEffect(() => {
    const listener = (): void => {
      if (compute() !== value) redraw((count) => count + 1);
    };
    listeners.add(listener);
    return () => listeners.delete(listener);
  });
  return value;
}

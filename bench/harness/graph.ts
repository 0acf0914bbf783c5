/** Something that takes time, and cannot start before others have ended. */
export interface Activity {
  name: string;
  seconds: number;
  after: string[];
}

export const activity = (name: string, seconds: number, ...after: string[]): Activity => ({ name, seconds, after });

export interface Scheduled extends Activity {
  start: number;
  end: number;
}

/** Starts each activity at the earliest moment that its edges allow. Each must be listed after those it follows. */
export function schedule(activities: Activity[]): Scheduled[] {
  const placed = new Map<string, Scheduled>();
  for (const activity of activities) {
    if (placed.has(activity.name)) throw new Error(`"${activity.name}" is listed twice.`);
    const ends = activity.after.map((name) => {
      const earlier = placed.get(name);
      if (!earlier) throw new Error(`"${activity.name}" follows "${name}", which is not listed before it.`);
      return earlier.end;
    });
    const start = Math.max(0, ...ends);
    placed.set(activity.name, { ...activity, start, end: start + activity.seconds });
  }
  return [...placed.values()];
}

/** The chain that ends last, from its first link. */
export function longestPath<T extends Pick<Scheduled, 'name' | 'after' | 'end'>>(all: T[]): T[] {
  const last = (among: T[]): T | undefined => among.toSorted((a, b) => a.end - b.end).at(-1);
  const path: T[] = [];
  for (let link = last(all); link; ) {
    path.unshift(link);
    const { after } = link;
    link = last(all.filter((each) => after.includes(each.name) && !path.includes(each)));
  }
  return path;
}

export function lengthOf(activities: Activity[]): number {
  return Math.max(0, ...schedule(activities).map(({ end }) => end));
}

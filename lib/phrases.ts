// Keeps messages short, however large the cluster.

export const MAX_MESSAGE = 2_000;

export function shortened(text: string, limit = MAX_MESSAGE): string {
  return text.length > limit ? `${text.slice(0, limit - 1)}…` : text;
}

/** Joins the first few of a list that may be as long as a cluster is large. */
export function few(items: string[], limit = 8): string {
  const rest = items.length - limit;
  return items.slice(0, limit).join('; ') + (rest > 0 ? `; and ${rest} more` : '');
}

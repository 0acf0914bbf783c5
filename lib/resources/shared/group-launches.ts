/** Anyone can copy a machine's other tags to one of their own, but only AWS sets these. A detached one keeps the second. */
export function wasLaunchedByGroup(tags: Record<string, string>): boolean {
  return 'aws:autoscaling:groupName' in tags || 'aws:ec2launchtemplate:id' in tags;
}

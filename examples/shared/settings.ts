/** What each server reads from its environment. */
export interface Settings {
  /** Secrets, separated by commas. Each is one user. */
  ACCESS_TOKENS: string;
  ANTHROPIC_API_KEY: string;
  /** Default: Anthropic's own. */
  ANTHROPIC_BASE_URL?: string;
  /** Where an approved announcement is posted, as `{ text }`. */
  WEBHOOK_URL: string;
}

const MIN_TOKEN_LENGTH = 32;

export function readSettings(env: { [Name in keyof Settings]?: string | null }): Settings {
  function required(name: keyof Settings): string {
    if (env[name]) return env[name];
    throw new Error(`${name} is not set. See examples/shared/README.md.`);
  }
  const ACCESS_TOKENS = required("ACCESS_TOKENS");
  if (ACCESS_TOKENS.split(",").some((token) => token.length < MIN_TOKEN_LENGTH)) {
    throw new Error(`Each of ACCESS_TOKENS needs ${MIN_TOKEN_LENGTH} characters. Try: openssl rand -hex 32`);
  }
  return {
    ACCESS_TOKENS,
    ANTHROPIC_API_KEY: required("ANTHROPIC_API_KEY"),
    ANTHROPIC_BASE_URL: env.ANTHROPIC_BASE_URL || undefined,
    WEBHOOK_URL: required("WEBHOOK_URL"),
  };
}

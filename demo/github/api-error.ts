const documentation_url = "https://docs.github.com/rest";

interface Fault {
  resource?: string;
  field?: string;
  code?: string;
  message?: string;
}

/** An error reply in GitHub's shape. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: Fault[] | undefined;

  constructor(status: number, message: string, errors?: Fault[]) {
    super(message);
    this.status = status;
    this.errors = errors;
  }

  /** A few routes list their errors as plain sentences. */
  reply({ plain = false } = {}) {
    const { status, message } = this;
    const errors = plain ? this.errors?.map((fault) => fault.message) : this.errors;
    return Response.json({ message, errors, documentation_url, status: String(status) }, { status });
  }
}

export function invalid(resource: string, error: Fault) {
  return new Refusal(422, "Validation Failed", [{ resource, code: "custom", ...error }]);
}

export function found<T>(value: T | undefined, message = "Not Found", status = 404): T {
  if (value === undefined) throw new Refusal(status, message);
  return value;
}

const documentation_url = "https://docs.github.com/rest";

interface FieldError {
  resource?: string;
  field?: string;
  code?: string;
  message?: string;
}

/** An error reply in GitHub's shape. */
export class ApiError extends Error {
  readonly status: number;
  readonly errors: FieldError[] | undefined;
  readonly headers: Record<string, string> = {};

  constructor(status: number, message: string, errors?: FieldError[]) {
    super(message);
    this.status = status;
    this.errors = errors;
  }

  /** A few routes list their errors as plain sentences. */
  reply({ plain = false } = {}) {
    const { status, message, headers } = this;
    const errors = plain ? this.errors?.map((error) => error.message) : this.errors;
    return Response.json({ message, errors, documentation_url, status: String(status) }, { status, headers });
  }
}

export function validationError(resource: string, error: FieldError) {
  return new ApiError(422, "Validation Failed", [{ resource, code: "custom", ...error }]);
}

export function orThrow<T>(value: T | undefined, message = "Not Found", status = 404): T {
  if (value === undefined) throw new ApiError(status, message);
  return value;
}

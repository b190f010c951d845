"""Train a small network on batches that two worker processes load."""

import torch

torch.manual_seed(0)
data = torch.utils.data.TensorDataset(torch.rand(64, 3, 32, 32), torch.rand(64, 1))
network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.LazyLinear(1))
network(data[:1][0])
optimizer = torch.optim.SGD(network.parameters(), lr=1e-4)
for epoch in range(2):
    for images, labels in torch.utils.data.DataLoader(data, batch_size=16, shuffle=True, num_workers=2):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(network(images), labels)
        loss.backward()
        optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.4f}", flush=True)
